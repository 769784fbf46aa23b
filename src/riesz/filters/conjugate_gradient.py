"""Conjugate gradients, stopped early: the same fit as LSQR and partial least squares."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from riesz.checks import Array
from riesz.filters.base import Filter, Product
from riesz.runtime.devices import namespace

# A new direction that orthogonalisation shrinks by this much is rounding error.
EXHAUSTED = 1e-11


@dataclass(frozen=True)
class ConjugateGradient(Filter):
    """After k steps, ζ is the polynomial of degree k − 1 that leaves the least residual.

    It depends on the data. A number λ stops at the first step where ζ(0) reaches 1/λ, which
    makes λ mean what it does for Tikhonov's filter.

    Examples
    --------
    >>> ConjugateGradient().gain(np.array([2.0, 0.5]), 1e-3).round(6)
    array([0.5, 2. ])
    """

    name = "conjugate_gradient"
    qualification = np.inf
    linear = False
    discrete = True

    def gain(self, t: Array, regularization: Array) -> Array:
        """Return ζ for data with an equal share in every eigenvector."""
        return self.gains(t, np.reshape(regularization, (1, 1)), np.ones((len(t), 1)))[0, :, 0]

    def gains(self, t: Array, regularization: Array, projections: Array) -> Array:
        gains = np.zeros((len(regularization), *projections.shape))
        waiting = np.ones((len(regularization), projections.shape[1]), bool)
        if len(t):
            waiting &= regularization < 2 * t[0]  # as for Landweber, a larger λ takes no step
        for gain, at_zero in self._polynomials(t, projections):
            levels, outputs = np.nonzero(waiting)
            gains[levels, :, outputs] = gain.T[outputs]
            waiting &= at_zero * regularization < 1 - 1e-12
            if not waiting.any():
                break
        return gains

    def regularization_after(self, steps: int, t: Array, projections: Array) -> Array:
        polynomials = itertools.islice(self._polynomials(t, projections), steps)
        return 1 / np.maximum([at_zero for _, at_zero in polynomials][-1], 1 / t[0])

    def iterates(self, product: Product, b: Array, norm: float) -> Iterator[Array]:
        """Minimise ‖b − Ax‖ over a growing Krylov space, for each output on the last axis.

        Every direction is kept orthogonal to all earlier ones. Otherwise rounding would
        decide what step k means.
        """
        xp = namespace(b)
        outputs = b.shape[-1] if b.ndim > 1 else 1
        residual = b.reshape(-1, outputs).T[:, None, :]
        x = xp.zeros(residual.shape)
        directions = images = xp.zeros((outputs, 0, residual.shape[2]))
        for k in itertools.count():
            if k == images.shape[1]:
                room = xp.zeros((outputs, k + 8, residual.shape[2]))
                directions, images = (np.hstack([kept, room]) for kept in (directions, images))
            direction = residual
            image = product(direction[:, 0].T.reshape(b.shape)).reshape(-1, outputs).T[:, None]
            before = np.linalg.norm(image, axis=2, keepdims=True)
            for _ in range(2):
                overlap = image @ images[:, :k].transpose(0, 2, 1)
                image = image - overlap @ images[:, :k]
                direction = direction - overlap @ directions[:, :k]
            length = np.linalg.norm(image, axis=2, keepdims=True)
            length = np.where(length > EXHAUSTED * before, length, np.inf)
            direction, image = direction / length, image / length
            directions[:, k : k + 1], images[:, k : k + 1] = direction, image
            step = (image * residual).sum(axis=2, keepdims=True)
            x, residual = x + step * direction, residual - step * image
            yield x[:, 0].T.reshape(b.shape)

    def _polynomials(self, t: Array, projections: Array) -> Iterator[tuple[Array, Array]]:
        """Yield ζ on the spectrum and at 0, step by step."""
        # An extra eigenvalue 0 has no image, so it records ζ(0) and alters nothing.
        nodes = np.append(t, 0)[:, None]
        data = np.vstack([projections, np.ones(projections.shape[1])])
        divisor = np.where(data == 0, 1, data)
        for x in itertools.islice(self.iterates(lambda v: nodes * v, data, 1.0), len(t)):
            yield (x / divisor)[:-1], x[-1]
