"""How a Python peer talks to `cargo xtask bench`, and how it is timed.

A peer prints one line that describes it. Then it answers each line of JSON, a `Request`, with a
line of JSON: a list with the name, the best time and the values of each of its entries.
"""

import json
import signal
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_info

Array = NDArray[np.float64]


@dataclass
class Request:
    task: str
    model: str
    inputs: list[dict[str, Any]]
    limit: float | None
    """The seconds after which one call is given up."""

    def arrays(self) -> list[Array]:
        return [np.fromfile(each["file"], "<f8").reshape(each["shape"]) for each in self.inputs]


@dataclass
class Entry:
    """A call to time, and what to compare of its result."""

    name: str
    call: Callable[[], Any]
    values: Callable[[Any], Iterable[Any]]


class OverLimit(BaseException):
    """Not an `Exception`, so that no optimiser takes it for a failed step."""


def give_up(*_: object) -> NoReturn:
    raise OverLimit


def measure(entry: Entry, limit: float | None) -> dict[str, Any]:
    """Stops after five runs that fill 0.3 s, or once the runs fill 3 s, as src/timing.rs does."""
    least, total, runs = float("inf"), 0.0, 0
    try:
        while total < 0.3 or (runs < 5 and total < 3.0):
            signal.setitimer(signal.ITIMER_REAL, limit if limit and runs == 0 else 0)
            start = time.perf_counter()
            result = entry.call()
            seconds = time.perf_counter() - start
            signal.setitimer(signal.ITIMER_REAL, 0)
            least, total, runs = min(least, seconds), total + seconds, runs + 1
    except OverLimit:
        return {"name": entry.name, "seconds": limit, "stopped": True}
    values = [float(value) for value in entry.values(result)]
    return {"name": entry.name, "seconds": least, "values": values}


def describe(packages: list[str]) -> str:
    pools = [pool for pool in threadpool_info() if pool["internal_api"] == "openblas"]
    kernels = sorted({f"OpenBLAS {pool['version']} {pool['architecture']}" for pool in pools})
    return ", ".join([f"{package} {version(package)}" for package in packages] + kernels)


def serve(entries: Callable[[Request], Iterable[Entry]], packages: list[str]) -> None:
    signal.signal(signal.SIGALRM, give_up)
    replies, sys.stdout = sys.stdout, sys.stderr  # A library's own output is no reply.
    print(describe(packages), file=replies, flush=True)
    for line in sys.stdin:
        request = Request(**json.loads(line))
        measures = [measure(entry, request.limit) for entry in entries(request)]
        print(json.dumps(measures), file=replies, flush=True)
