"""Times a step of GPyTorch's SVGP in f64. The model is that of xtask/src/bench/networks.rs."""

from collections.abc import Iterator
from typing import Any

import gpytorch
import torch
from gpytorch import kernels, settings, variational

from exact_gpytorch import leaf, logarithmic, scaled
from protocol import Array, Entry, Request, serve

BATCH = 1000
WHITENED_MEAN = 0.1
NUGGET = 1e-9


class Model(gpytorch.models.ApproximateGP):  # type: ignore[misc]
    def __init__(self, inducing: Any) -> None:
        law = variational.CholeskyVariationalDistribution(len(inducing))
        strategy = variational.VariationalStrategy(
            self, inducing, law, learn_inducing_locations=False, jitter_val=NUGGET
        )
        super().__init__(strategy)
        self.mean = gpytorch.means.ConstantMean()
        self.kernel = scaled(
            1.0, leaf(kernels.MaternKernel, 1.0, nu=2.5, ard_num_dims=inducing.shape[1])
        )
        # Our start: a pseudo-noise of 1 is the whitened covariance (I + LᵀL)⁻¹.
        with torch.no_grad():
            identity = torch.eye(len(inducing))
            lower = torch.linalg.cholesky(self.kernel(inducing).to_dense() + NUGGET * identity)
            covariance = torch.linalg.inv(identity + lower.T @ lower)
            law.chol_variational_covar.copy_(torch.linalg.cholesky(covariance))
            law.variational_mean.fill_(WHITENED_MEAN)
            strategy.variational_params_initialized.fill_(1)

    def forward(self, x: Any) -> Any:
        return gpytorch.distributions.MultivariateNormal(self.mean(x), self.kernel(x))


class Trainer:
    def __init__(self, x: Array, y: Array, inducing: Array) -> None:
        self.x, self.y = torch.from_numpy(x), torch.from_numpy(y)
        self.model = Model(torch.from_numpy(inducing))
        likelihood = gpytorch.likelihoods.GaussianLikelihood(noise_constraint=logarithmic())
        likelihood.noise = 0.1
        self.elbo = gpytorch.mlls.VariationalELBO(likelihood, self.model, num_data=len(y))
        self.optimiser = torch.optim.Adam(self.elbo.parameters(), lr=0.01, fused=True)
        self.batches = self.shuffled_batches()

    def shuffled_batches(self) -> Iterator[Any]:
        while True:
            yield from torch.randperm(len(self.y)).split(BATCH)

    def bound(self, rows: Any) -> Any:
        """The bound for each row, as estimated from these."""
        return self.elbo(self.model(self.x[rows]), self.y[rows])

    def step(self) -> None:
        self.optimiser.zero_grad()
        (-self.bound(next(self.batches))).backward()
        self.optimiser.step()


def entries(request: Request) -> Iterator[Entry]:
    if request.task != "step":
        raise ValueError(f"unknown task {request.task}")
    trainer = Trainer(*request.arrays())
    with torch.no_grad():
        start = trainer.bound(slice(None)).item()
    yield Entry("GPyTorch", trainer.step, lambda _: [start])


if __name__ == "__main__":
    torch.set_default_dtype(torch.float64)
    with (
        settings.fast_computations(False, False, False),
        settings.max_cholesky_size(10**9),
        settings.debug(False),
    ):
        serve(entries, ["gpytorch", "torch"])
