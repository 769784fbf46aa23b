"""Blurring by a point-spread function, on a line or a plane."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import fft
from scipy.sparse.linalg import LinearOperator

from riesz.checks import Array, as_finite
from riesz.errors import InputError
from riesz.operators.base import Operator, as_function, as_interval, evaluate
from riesz.operators.cells import integrate_cells
from riesz.operators.grid import Axis, Grid, all_pairs, gauss_rule
from riesz.operators.product import Product
from riesz.operators.responses import Sampled

# Gauss points along each side of a cell: enough for a blur a third of a cell wide.
CELL_POINTS = 4
# A point-spread function that is a product to this accuracy is treated as one.
SEPARABLE = 1e-12
CORNERS = [(0, 0), (0, 1), (1, 0), (1, 1)]


@dataclass(frozen=True)
class Convolution(Operator):
    """(Af)(x) = ∫ psf(x − t) f(t) dt.

    Parameters
    ----------
    psf
        A vectorised function of the shift. On a plane it takes shifts of shape (n, 2), or their
        two coordinates as two arguments. On a line it may be a measured response, as a pair
        (shifts, values), which is interpolated by a cubic spline and is zero beyond its ends.
    domain
        (lower, upper), or one such pair for each of two coordinates.

    Examples
    --------
    >>> Convolution(lambda shift: abs(shift) < 0.1, (0, 1))(lambda t: t, [0.5]).round(7)
    array([0.1])
    """

    psf: Any
    domain: Any
    plane_nodes = 128

    def __post_init__(self) -> None:
        ends = as_finite(self.domain, "domain")
        domain = tuple(map(as_interval, ends)) if ends.shape == (2, 2) else as_interval(ends)
        object.__setattr__(self, "domain", domain)
        if self.dim == 1 and isinstance(self.psf, tuple | list | np.ndarray):
            object.__setattr__(self, "psf", Sampled(self.psf, "psf"))
        as_function(self.psf, "psf")

    def factors(self) -> tuple[Operator, Operator] | None:
        if self.dim == 1:
            return None
        # Shifts of every size, so that a narrow function is seen as well as a wide one.
        steps = np.geomspace(1e-4, 1, 40)
        shifts = [np.concatenate([[0], steps, -steps]) * np.ptp(ends) for ends in self.domain]
        table = self._spread(all_pairs(*shifts)).reshape(len(shifts[0]), -1)
        peak = table[0, 0]
        if not 0 < abs(peak) < np.inf or (
            abs(table - np.outer(table[:, 0], table[0] / peak)).max() > SEPARABLE * abs(peak)
        ):
            return None

        def along(direction: list[int], scale: float) -> Callable[[Array], Array]:
            return lambda u: self._spread(np.outer(u, direction)).reshape(u.shape) / scale

        first, second = self.domain
        return Convolution(along([1, 0], 1), first), Convolution(along([0, 1], peak), second)

    def matrix(self, x: Array, grid: Grid) -> Any:
        if self.dim == 1:
            return integrate_cells(self._integrand, x, grid.axes[0])
        factors = self.factors()
        return Product(*factors).matrix(x, grid) if factors else self._by_fourier(x, grid)

    def _integrand(self, x: Array, t: Array) -> Array:
        shifts = x - t
        return evaluate(self.psf, "psf", shifts.shape, shifts)

    def _spread(self, shifts: Array) -> Array:
        """Return the point-spread function at shifts of shape (n, 2)."""
        try:
            inspect.signature(self.psf).bind(shifts)
        except TypeError:
            return evaluate(self.psf, "psf", shifts.shape[:1], *shifts.T)
        except ValueError:  # A function written in C may have no signature.
            pass
        return evaluate(self.psf, "psf", shifts.shape[:1], shifts)

    def _by_fourier(self, x: Array, grid: Grid) -> Any:
        """Blur onto a lattice that holds the grid and x, and read x off it by cubics."""
        outputs, lags, size = [], [], []
        for axis, places in zip(grid.axes, x.T, strict=True):
            step, start = axis.widths[0], axis.knots[0]
            first = int(np.floor((places.min() - start) / step)) - 1
            last = max(int(np.ceil((places.max() - start) / step)) + 1, first + 3)
            if last - first > 4 * len(axis):
                raise InputError("x spans over four times the domain. Check the units of both.")
            outputs.append(Axis(start + step * np.arange(first, last + 1), degree=3))
            lags.append(step * np.arange(first - len(axis) + 2, last + 1))
            size.append(fft.next_fast_len(len(lags[-1]), real=True))
        spectra = fft.rfft2(self._corner_tables(lags, [a.widths[0] for a in grid.axes]), size)
        lattice, (rows, columns) = Grid(tuple(outputs)), np.subtract(grid.shape, 1)
        read = lattice.basis(x)
        window = np.s_[rows - 1 : len(lags[0]), columns - 1 : len(lags[1])]
        corners = [np.s_[i : i + rows, j : j + columns] for i, j in CORNERS]

        def forward(values: Array) -> Array:
            image = values.reshape(grid.shape)
            total = (fft.rfft2([image[corner] for corner in corners], size) * spectra).sum(0)
            return read @ fft.irfft2(total, size)[window].ravel()

        def adjoint(data: Array) -> Array:
            padded, image = np.zeros(size), np.zeros(grid.shape)
            padded[window] = (read.T @ data).reshape(lattice.shape)
            parts = fft.irfft2(fft.rfft2(padded) * spectra.conj(), size)
            for corner, part in zip(corners, parts, strict=True):
                image[corner] += part[:rows, :columns]
            return image.ravel()

        return LinearOperator((len(x), grid.size), forward, adjoint, dtype=float)

    def _corner_tables(self, lags: list[Array], steps: list[float]) -> Array:
        """Return what a unit value at each corner of a cell adds at these lags from the cell."""
        tables = np.zeros((len(CORNERS), *map(len, lags)))
        rule = list(zip(*gauss_rule(CELL_POINTS), strict=True))
        for u, u_weight in rule:
            for v, v_weight in rule:
                shifts = all_pairs(lags[0] - u * steps[0], lags[1] - v * steps[1])
                spread = as_finite(self._spread(shifts), "psf").reshape(tables.shape[1:])
                shares = np.outer([1 - u, u], [1 - v, v]).reshape(-1, 1, 1)
                tables += u_weight * v_weight * shares * spread
        return tables * steps[0] * steps[1]
