"""Times GPBoost's fit and forecast. The model is `exponential` in src/large.rs."""

import os
from collections.abc import Iterator

import gpboost
import numpy as np
from scipy.stats import norm

from protocol import Array, Entry, Request, serve

NEIGHBOURS = 30


def fit_and_forecast(x: Array, y: Array, queries: Array) -> tuple[float, Array, Array]:
    """The log evidence, and the mean and the variance of new observations."""
    model = gpboost.GPModel(
        gp_coords=x,
        cov_function="exponential",
        gp_approx="vecchia",
        num_neighbors=NEIGHBOURS,
        likelihood="gaussian",
        num_parallel_threads=int(os.environ["OMP_NUM_THREADS"]),
    )
    model.fit(y=y - y.mean())
    evidence = -model.get_current_neg_log_likelihood()
    forecast = model.predict(gp_coords_pred=queries, predict_var=True, predict_response=True)
    return evidence, forecast["mu"] + y.mean(), forecast["var"]


def scores(observed: Array, mean: Array, variance: Array) -> list[float]:
    """RMSE, CRPS and the coverage of the 95% interval."""
    sd = np.sqrt(variance)
    z = (observed - mean) / sd
    crps = sd * (z * (2 * norm.cdf(z) - 1) + 2 * norm.pdf(z) - np.pi**-0.5)
    covered = np.abs(z) <= norm.ppf(0.975)
    return [np.sqrt(np.mean((observed - mean) ** 2)), crps.mean(), covered.mean()]


def entries(request: Request) -> Iterator[Entry]:
    if request.task != "fit":
        raise ValueError(f"unknown task {request.task}")
    x, y, queries, observed = request.arrays()
    yield Entry(
        "GPBoost",
        lambda: fit_and_forecast(x, y, queries),
        lambda found: [found[0], *scores(observed, found[1], found[2])],
    )


if __name__ == "__main__":
    serve(entries, ["gpboost"])
