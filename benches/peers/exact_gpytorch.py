"""Times GPyTorch, in f64 with exact Cholesky factors. SciPy's L-BFGS-B fits its log-parameters."""

from typing import Any

import gpytorch
import numpy as np
import torch
from gpytorch import kernels, settings
from scipy.optimize import minimize
from threadpoolctl import ThreadpoolController
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from exact import bounds_of, serve_exact
from protocol import Array


def logarithmic() -> Any:
    return gpytorch.constraints.Positive(transform=torch.exp, inv_transform=torch.log)


def leaf(family: Any, length_scale: float, **options: Any) -> Any:
    kernel = family(lengthscale_constraint=logarithmic(), **options)
    return kernel.initialize(lengthscale=length_scale)


def scaled(variance: float, kernel: Any) -> Any:
    scale = kernels.ScaleKernel(kernel, outputscale_constraint=logarithmic())
    return scale.initialize(outputscale=variance)


def kernel_and_noise(model: str, inputs: int) -> tuple[Any, float]:
    if model == "matern52":
        return scaled(1.0, leaf(kernels.MaternKernel, 1.0, nu=2.5, ard_num_dims=inputs)), 0.3
    if model == "rational_quadratic":
        return scaled(1.0, leaf(kernels.RQKernel, 1.0).initialize(alpha=1.0)), 0.3
    cycle = leaf(kernels.PeriodicKernel, 1.0).initialize(period_length=1.0)
    if model == "periodic":
        return scaled(1.0, cycle), 0.3
    cycle.raw_period_length.requires_grad_(False)
    trend, decay, short = (leaf(kernels.RBFKernel, scale) for scale in (50.0, 100.0, 1.0))
    return scaled(2500.0, trend) + scaled(4.0, cycle * decay) + scaled(0.25, short), 0.04


class Model(gpytorch.models.ExactGP):  # type: ignore[misc]
    def __init__(self, model: str, x: Array, y: Array) -> None:
        kernel, noise = kernel_and_noise(model, x.shape[1])
        likelihood = gpytorch.likelihoods.GaussianLikelihood(noise_constraint=logarithmic())
        likelihood.noise = noise
        super().__init__(torch.from_numpy(x), torch.from_numpy(y), likelihood)
        self.kernel = kernel

    def forward(self, x: Any) -> Any:
        return gpytorch.distributions.MultivariateNormal(x.new_zeros(len(x)), self.kernel(x))


class Gpytorch:
    query_block = 250

    def __init__(self, model: str, x: Array, y: Array) -> None:
        self.gp, self.bounds = Model(model, x, y), np.log(bounds_of(model))
        self.free = [parameter for parameter in self.gp.parameters() if parameter.requires_grad]

    def evidence(self) -> tuple[float, Array]:
        gp = self.gp
        value = gp.likelihood(gp(*gp.train_inputs)).log_prob(gp.train_targets)
        return value.item(), parameters_to_vector(torch.autograd.grad(value, self.free)).numpy()

    def fit(self) -> float:
        def loss(point: Array) -> tuple[float, Array]:
            vector_to_parameters(torch.tensor(point), self.free)
            value, gradient = self.evidence()
            return -value, -gradient

        start = parameters_to_vector(self.free).detach().numpy()
        bounds = [self.bounds] * len(start)
        return -float(minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).fun)

    def predict(self, queries: Array) -> tuple[Array, Array]:
        if self.gp.training:
            self.gp.eval()
        # With Cholesky factors, `fast_pred_var` caches the exact inverse root.
        with torch.no_grad(), settings.fast_pred_var():
            forecast = self.gp.likelihood(self.gp(torch.from_numpy(queries)))
            return forecast.mean.numpy(), forecast.variance.numpy()

    def mean(self, queries: Array) -> Array:
        with settings.skip_posterior_variances():
            return self.predict(queries)[0]

    def matrix(self) -> Array:
        with torch.no_grad():
            return np.asarray(self.gp.kernel(*self.gp.train_inputs).to_dense())

    def joint(self, queries: Array) -> tuple[Array, Array]:
        with torch.no_grad(), settings.fast_pred_var():
            law = self.gp(torch.from_numpy(queries))
            return law.mean.numpy(), law.covariance_matrix.numpy()

    def draws(self, queries: Array, count: int) -> Array:
        with torch.no_grad(), settings.fast_pred_var():
            return np.asarray(self.gp(torch.from_numpy(queries)).sample(torch.Size([count])))


if __name__ == "__main__":
    torch.set_default_dtype(torch.float64)
    # The optimiser's idle BLAS threads would spin against torch's own.
    ThreadpoolController().select(prefix="libscipy_openblas").limit(limits=1)
    with (
        settings.fast_computations(False, False, False),
        settings.max_cholesky_size(10**9),
        settings.debug(False),
    ):
        serve_exact("GPyTorch", Gpytorch, ["gpytorch", "torch"])
