"""The tasks of the exact Gaussian-process peers. Their models are those of src/models.rs."""

from collections.abc import Callable, Iterator
from typing import Protocol

import numpy as np

from protocol import Array, Entry, Request, serve

DRAWS = 100


def bounds_of(model: str) -> tuple[float, float]:
    return (1e-5, 1e7) if model == "mauna_loa" else (1e-3, 1e3)


def draw(mean: Array, covariance: Array, count: int) -> Array:
    """By a Cholesky factor. scikit-learn's and GPy's own draws use an SVD, which is far slower."""
    covariance[np.diag_indices(len(mean))] += 1e-10
    return np.random.default_rng(0).multivariate_normal(mean, covariance, count, method="cholesky")


class Peer(Protocol):
    """A model at its start, with a mean of zero."""

    query_block: int
    """The queries to a call that suit it best. Blocks keep its temporaries in the cache."""

    def evidence(self) -> tuple[float, Array]:
        """The evidence and its gradient in the log-parameters, computed afresh."""

    def fit(self) -> float:
        """Optimises from the start, and returns the evidence reached."""

    def predict(self, queries: Array) -> tuple[Array, Array]:
        """The mean and the variance of new observations."""

    def mean(self, queries: Array) -> Array:
        """The mean alone."""

    def matrix(self) -> Array:
        """The kernel's matrix over the training rows, without the noise."""

    def joint(self, queries: Array) -> tuple[Array, Array]:
        """The mean and the covariance of the function."""

    def draws(self, queries: Array, count: int) -> Array:
        """Joint draws of the function."""


def serve_exact(name: str, build: Callable[[str, Array, Array], Peer], packages: list[str]) -> None:
    def entries(request: Request) -> Iterator[Entry]:
        x, y, *rest = request.arrays()
        if request.task == "fit":
            yield Entry(name, lambda: build(request.model, x, y).fit(), lambda reached: [reached])
            return
        peer = build(request.model, x, y)
        if request.task == "evidence":
            yield Entry(name, peer.evidence, lambda found: [found[0], np.linalg.norm(found[1])])
        elif request.task == "evidence_value":
            yield Entry(name, peer.evidence, lambda found: [found[0]])
        elif request.task == "predict":
            blocks = np.split(rest[0], range(0, len(rest[0]), peer.query_block)[1:])
            peer.predict(rest[0][:1])  # Whatever it caches is not timed.
            yield Entry(
                name,
                lambda: [peer.predict(block) for block in blocks],
                lambda parts: np.hstack(parts).mean(axis=1),
            )
        elif request.task == "single_queries":
            each = np.split(rest[0], len(rest[0]))
            peer.mean(each[0])
            yield Entry(name, lambda: sum(peer.mean(one)[0] for one in each), lambda total: [total])
        elif request.task == "matrix":
            yield Entry(name, peer.matrix, lambda matrix: [matrix.mean()])
        elif request.task == "joint":
            peer.predict(rest[0][:1])
            yield Entry(name, lambda: peer.joint(rest[0]), lambda law: map(np.mean, law))
        elif request.task == "draws":
            peer.predict(rest[0][:1])
            yield Entry(name, lambda: peer.draws(rest[0], DRAWS), lambda _: [])
        else:
            raise ValueError(f"unknown task {request.task}")

    serve(entries, packages)
