"""Times scikit-learn."""

import warnings
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import (
    RBF,
    ConstantKernel,
    ExpSineSquared,
    Matern,
    RationalQuadratic,
    WhiteKernel,
)

from exact import bounds_of, draw, serve_exact
from protocol import Array


def kernel(model: str, inputs: int) -> Any:
    bounds = bounds_of(model)
    alone = {
        "matern52": Matern(np.ones(inputs), bounds, nu=2.5),
        "rational_quadratic": RationalQuadratic(1.0, 1.0, bounds, bounds),
        "periodic": ExpSineSquared(1.0, 1.0, bounds, bounds),
    }
    if model in alone:
        return ConstantKernel(1.0, bounds) * alone[model] + WhiteKernel(0.3, bounds)
    cycle = ExpSineSquared(1.0, 1.0, bounds, "fixed")
    return (
        ConstantKernel(2500.0, bounds) * RBF(50.0, bounds)
        + ConstantKernel(4.0, bounds) * cycle * RBF(100.0, bounds)
        + ConstantKernel(0.25, bounds) * RBF(1.0, bounds)
        + WhiteKernel(0.04, bounds)
    )


class ScikitLearn:
    query_block = 1000

    def __init__(self, model: str, x: Array, y: Array) -> None:
        self.kernel, self.x, self.y = kernel(model, x.shape[1]), x, y

    @cached_property
    def conditioned(self) -> Any:
        return GaussianProcessRegressor(self.kernel, alpha=0.0, optimizer=None).fit(self.x, self.y)

    def evidence(self) -> tuple[float, Array]:
        value, gradient = self.conditioned.log_marginal_likelihood(
            self.kernel.theta, eval_gradient=True, clone_kernel=False
        )
        return value, gradient

    def fit(self) -> float:
        fitted = GaussianProcessRegressor(self.kernel, alpha=0.0).fit(self.x, self.y)
        return float(fitted.log_marginal_likelihood_value_)

    def predict(self, queries: Array) -> tuple[Array, Array]:
        mean, sd = self.conditioned.predict(queries, return_std=True)
        return mean, sd**2

    def mean(self, queries: Array) -> Array:
        return np.asarray(self.conditioned.predict(queries))

    def matrix(self) -> Array:
        return np.asarray(self.kernel.k1(self.x))

    def joint(self, queries: Array) -> tuple[Array, Array]:
        mean, covariance = self.conditioned.predict(queries, return_cov=True)
        covariance[np.diag_indices(len(mean))] -= self.kernel.k2.noise_level
        return mean, covariance

    def draws(self, queries: Array, count: int) -> Array:
        return draw(*self.joint(queries), count)


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)  # The evidence reached is checked instead.
    serve_exact("scikit-learn", ScikitLearn, ["scikit-learn"])
