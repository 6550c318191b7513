"""Times scoringrules and properscoring. The value is the mean score."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import properscoring as ps
import scoringrules as sr
from scipy.special import ndtr

from protocol import Entry, Request, serve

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
    "squared_error": ("NumPy", lambda y, mean, _sd: (y - mean) ** 2),
}


def score_file(path: str) -> list[float]:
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


def mean_score(scores: Any) -> list[float]:
    return [np.mean(scores)]


def entries(request: Request) -> Iterator[Entry]:
    if request.task == "file":
        yield Entry("pandas", partial(score_file, request.inputs[0]["file"]), mean_score)
        return
    inputs = request.arrays()
    calls: dict[str, Score] = {}
    if request.task in SCORINGRULES:
        for backend in ("numba", "numpy"):
            score = SCORINGRULES[request.task]
            calls[f"scoringrules, {backend}"] = partial(score, *inputs, backend=backend)
    if request.task in OTHERS:
        name, score = OTHERS[request.task]
        calls[name] = partial(score, *inputs)
    for name, call in calls.items():
        call()  # numba compiles on the first call.
        yield Entry(name, call, mean_score)


if __name__ == "__main__":
    serve(entries, ["scoringrules", "properscoring", "numba", "numpy", "pandas"])
