"""Points and weights that approximate an integral."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from riesz.checks import Array, as_finite, as_points
from riesz.errors import InputError
from riesz.files.atomic import PathLike
from riesz.kernels.base import Kernel, as_kernel
from riesz.measures import Measure, as_measure
from riesz.measures.base import inside_cube
from riesz.measures.box import is_flat
from riesz.quadrature.rules.weighted_points import is_unit_cube
from riesz.quadrature.rules.worst_case import worst_case_error
from riesz.quadrature.rules.writing import write
from riesz.runtime import memory
from riesz.runtime.devices import to_host
from riesz.runtime.threads import parallel_map, slices

# Points whose neighbours one task looks for. Each task starts from the best distance before it.
_QUERIES = 256
# An unshifted net's origin is this far inside the cube.
_ON_FACE = 2.0**-53


class Rule:
    """The approximation Σ_i weights[i] · f(points[i]) to an integral.

    Parameters
    ----------
    points : array_like of shape (n, d)
    weights : array_like of shape (n,)
    over : measure
        What the rule integrates over: anything that `riesz.integrate` accepts.

    Examples
    --------
    >>> from riesz import Box
    >>> simpson = Rule([0, 1, 2], [1 / 3, 4 / 3, 1 / 3], Box(0, 2))
    >>> round(simpson(lambda x: x[:, 0] ** 3), 12)
    4.0
    """

    # The lattice or net that made the points, where one did.
    generator: Any = None

    def __init__(self, points: Any, weights: Any, over: Any) -> None:
        self.over = as_measure(over)
        self.points = as_nodes(points, self.over)
        self.weights = to_host(as_finite(weights, "weights"))
        if self.weights.shape != (len(self),):
            raise InputError(
                f"weights has shape {self.weights.shape}. Give one for each of {len(self)} points."
            )

    def __len__(self) -> int:
        return len(self.points)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self):,} points over {self.over!r:.200}>"

    def __call__(self, f: Callable[[Array], Any]) -> Any:
        """Return the weighted sum of f, which maps points (n, d) to values (n, ...)."""
        if not callable(f):
            raise InputError("f must be a function. For values at hand, use rule.weights @ values.")
        require_room(len(self), self.over.dim, copies=2)
        values = as_finite(f(self.points.copy("K")), "f(points)", complex_ok=True)
        if values.shape[:1] != (len(self),):
            raise InputError(
                f"f returned shape {values.shape} for points of shape {self.points.shape}. It must "
                "return one value, or one array, for each row."
            )
        # Summing along the last axis is pairwise, which keeps the rounding error small.
        total = np.multiply(np.moveaxis(values, 0, -1), self.weights, order="C").sum(axis=-1)
        return total if total.ndim else total.item()

    def worst_case_error(self, kernel: Kernel) -> float:
        """Return the largest error on any function of norm 1 in the kernel's space.

        It is summed in double-double where float64 would cancel. That costs O(n²d), or O(nd) for
        a lattice with a Korobov kernel and a net with a Walsh kernel.

        Examples
        --------
        >>> from riesz import kernels, rules
        >>> round(rules.lattice(256, 1).worst_case_error(kernels.Korobov(1, 0.7)) ** 2, 11)
        3.513958e-05
        """
        return worst_case_error(self, as_kernel(kernel))

    @property
    def sum_of_squared_weights(self) -> float:
        """Σw². A rule that keeps it near 1/n adapts to integrands rougher than it assumes."""
        return float((self.weights**2).sum())

    @cached_property
    def separation_radius(self) -> float:
        """The least distance between two of the points."""
        from scipy.spatial import KDTree

        tree, least = KDTree(self.points), math.inf

        def nearest(rows: slice) -> float:
            return tree.query(self.points[rows], [2], distance_upper_bound=least)[0].min()

        for batch in slices(len(self), 8 * _QUERIES):
            tasks = slices(batch.stop, _QUERIES, start=batch.start)
            least = min(least, *parallel_map(nearest, tasks))
            if not least:
                break
        return float(least)

    def to(self, over: Any) -> "Rule":
        """Carry a rule for the unit cube to another measure.

        Examples
        --------
        >>> from riesz import Normal, rules
        >>> round(rules.digital_net(4096, 1, rng=0).to(Normal(3, 4))(lambda x: x[:, 0] ** 2), 1)
        13.0
        """
        over = as_measure(over)
        require_room(len(self), max(self.over.dim, over.dim), copies=5)
        dim = self.points.shape[1]
        if not (is_unit_cube(self.over) and self.over.contains(self.points).all()):
            raise InputError(f"Only a rule within the unit cube can be carried, not {self!r}.")
        if over.unit_dim != dim:
            raise InputError(
                f"{over!r:.200} takes {over.unit_dim} uniform coordinates, and the rule has {dim}. "
                f"Build the rule with dim={over.unit_dim}."
            )
        points = over.from_unit(self.points if is_flat(over) else self._off_the_faces())
        return Rule(points, over.weigh(points, self.weights), over)

    def _off_the_faces(self) -> Array:
        """Move points on a face, where a quantile may be infinite, to the middle of their cell.

        Moved only by a rounding error, an unshifted lattice's origin would outweigh all the rest.
        """
        depth = np.minimum(np.abs(self.weights), 1 / len(self))[:, None] / 2
        moved = np.where(self.points <= _ON_FACE, depth, self.points)
        return inside_cube(np.where(self.points >= 1 - _ON_FACE, 1 - depth, moved))

    def write(self, path: PathLike) -> None:
        """Write a file that `rules.read` reads.

        A lattice or a net is written as its generator, in QMCPy's layout. Any other rule, and any
        file named .csv, .tsv or .xlsx, is a table with the columns x1, x2, ... and weight.
        """
        write(self, path)

    def plot(self, ax: Any = None) -> Any:
        """Draw the points, with areas that show their weights, and return the axes."""
        from riesz import plots

        background = getattr(self.over, "points", None)
        return plots.weighted_points(self.points, self.weights, background=background, ax=ax)


def as_nodes(points: Any, over: Measure) -> Array:
    """Return the points of a rule or an array: at least one, and as wide as the measure."""
    points = points.points if isinstance(points, Rule) else to_host(as_points(points, "points"))
    if not len(points) or over.dim not in (0, points.shape[1]):
        raise InputError(
            f"points has shape {points.shape}, and over has {over.dim} coordinates. Give at least "
            "one point, with a column for each coordinate."
        )
    return points


def require_room(n: int, dim: int, *, copies: int = 1) -> None:
    """Refuse at once work that holds more copies of a rule than fit in memory."""
    what = f"Working with a rule of {n:,} × {dim:,} coordinates"
    memory.require(8 * n * (dim + 1) * copies, what, "Use fewer points.")
