"""Times GPy. Its parameters are only kept positive, which is its default."""

from typing import Any

import GPy
import numpy as np
from GPy.kern import RBF, Matern52, RatQuad, StdPeriodic

from exact import draw, serve_exact
from protocol import Array


def kernel_and_noise(model: str, inputs: int) -> tuple[Any, float]:
    if model == "matern52":
        return Matern52(inputs, ARD=True), 0.3
    if model == "rational_quadratic":
        return RatQuad(inputs, power=1.0), 0.3
    # Its periodic exponent is −½ sin²/ℓ², so its ℓ is half of ours.
    if model == "periodic":
        return StdPeriodic(1, period=1.0, lengthscale=0.5), 0.3
    cycle, decay = StdPeriodic(1, 4.0, period=1.0, lengthscale=0.5), RBF(1, 1.0, 100.0)
    cycle.period.fix()
    decay.variance.fix()
    return RBF(1, 2500.0, 50.0) + cycle * decay + RBF(1, 0.25, 1.0), 0.04


class Gpy:
    query_block = 250

    def __init__(self, model: str, x: Array, y: Array) -> None:
        kernel, noise = kernel_and_noise(model, x.shape[1])
        self.gp = GPy.models.GPRegression(x, y[:, None], kernel, noise_var=noise)

    def evidence(self) -> tuple[float, Array]:
        # Setting the parameters, as its optimiser does, clears the caches and recomputes both.
        self.gp.optimizer_array = self.gp.optimizer_array + 1e-13
        return self.gp.log_likelihood(), self.gp.gradient * self.gp.param_array

    def fit(self) -> float:
        self.gp.optimize()
        return float(self.gp.log_likelihood())

    def predict(self, queries: Array) -> tuple[Array, Array]:
        mean, variance = self.gp.predict(queries)
        return mean[:, 0], variance[:, 0]

    def mean(self, queries: Array) -> Array:
        return self.predict(queries)[0]

    def matrix(self) -> Array:
        # A fresh array, so that its cache has no answer.
        return np.asarray(self.gp.kern.K(np.array(self.gp.X)))

    def joint(self, queries: Array) -> tuple[Array, Array]:
        mean, covariance = self.gp.predict_noiseless(queries, full_cov=True)
        return mean[:, 0], covariance

    def draws(self, queries: Array, count: int) -> Array:
        return draw(*self.joint(queries), count)


if __name__ == "__main__":
    np.seterr(over="ignore")  # Its softplus overflows in a branch that it then discards.
    serve_exact("GPy", Gpy, ["GPy"])
