"""Times scoringrules and properscoring on the jobs in DIR/jobs.json.

Usage: python scoring.py DIR [NAME...], where a NAME keeps the jobs that contain it.
Prints one JSON line for each job and peer: the best time, and the mean score.
"""

import json
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import properscoring as ps  # type: ignore[import-untyped]
import scoringrules as sr  # type: ignore[import-untyped]
from numpy.typing import NDArray
from scipy.special import ndtr  # type: ignore[import-untyped]

Array = NDArray[np.float64]
Score = Callable[..., Any]

SCORINGRULES: dict[str, Score] = {
    "crps_normal": sr.crps_normal,
    "crps_ensemble": partial(sr.crps_ensemble, estimator="qd"),
    "crps_fair": partial(sr.crps_ensemble, estimator="pwm"),
    "crps_threshold": partial(sr.twcrps_ensemble, a=0.5, estimator="qd"),
    "crps_t": sr.crps_t,
    "crps_lognormal": sr.crps_lognormal,
    "crps_mixture": sr.crps_mixnorm,
    "log_normal": sr.logs_normal,
    "log_t": sr.logs_t,
    "log_lognormal": sr.logs_lognormal,
    "log_mixture": sr.logs_mixnorm,
    "interval": partial(sr.interval_score, alpha=0.1),
    "quantile": partial(sr.quantile_score, alpha=0.9),
    "brier": sr.brier_score,
    "energy": sr.es_ensemble,
    "variogram": partial(sr.vs_ensemble, p=0.5),
}

OTHERS: dict[str, tuple[str, Score]] = {
    "crps_normal": ("properscoring", ps.crps_gaussian),
    "crps_ensemble": ("properscoring", ps.crps_ensemble),
    "brier": ("properscoring", ps.brier_score),
    # Neither library has a squared error.
    "squared_error": ("numpy", lambda y, mean, _sd: (y - mean) ** 2),
}


def score_file(path: Path) -> list[float]:
    """Computes the figures that `gpreg score --json` promises, and returns the CRPS."""
    table = pd.read_csv(path)
    y, mean, sd = (table[name].to_numpy() for name in ("y", "mean", "sd"))
    pit = ndtr((y - mean) / sd)
    np.sqrt(np.mean((y - mean) ** 2))
    sr.logs_normal(y, mean, sd).mean()
    np.histogram(pit, bins=10, range=(0, 1))
    for level in (0.5, 0.8, 0.95):
        np.mean(np.abs(pit - 0.5) <= level / 2)
    return [sr.crps_normal(y, mean, sd).mean()]


def peers(job: dict[str, Any], directory: Path) -> Iterator[tuple[str, Score]]:
    """Each peer's name, and a call that does the job."""
    kind = job["kind"]
    if kind == "file":
        yield "pandas and scoringrules", partial(score_file, directory / job["table"])
        return
    inputs: list[Array] = [
        np.fromfile(directory / entry["file"], "<f8").reshape(entry["shape"])
        for entry in job["inputs"]
    ]
    if kind in SCORINGRULES:
        for backend in ("numba", "numpy"):
            call = partial(SCORINGRULES[kind], *inputs, backend=backend)
            yield f"scoringrules ({backend})", call
    if kind in OTHERS:
        name, score = OTHERS[kind]
        yield name, partial(score, *inputs)


def best_time(call: Score) -> float:
    """The least time of at least three runs that fill 0.3 s."""
    times: list[float] = []
    while len(times) < 3 or sum(times) < 0.3:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    directory, names = Path(sys.argv[1]), sys.argv[2:]
    for job in json.loads((directory / "jobs.json").read_text(encoding="utf-8")):
        if names and not any(name in job["job"] for name in names):
            continue
        for peer, call in peers(job, directory):
            value = float(np.mean(call()))  # This also warms up.
            row = {"job": job["job"], "peer": peer, "seconds": best_time(call)}
            print(json.dumps(row | {"value": value}), flush=True)


if __name__ == "__main__":
    main()
