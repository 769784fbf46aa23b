"""Rules with equal weights: lattices, digital nets and independent points."""

from functools import cached_property, partial
from typing import Any

import numpy as np

from riesz.checks import Array, as_choice, as_count, as_flag, as_rng
from riesz.engines.formula import X
from riesz.engines.numpy_engine import evaluate
from riesz.engines.program import Program
from riesz.kernels.coordinates import for_each_coordinate
from riesz.kernels.korobov import Korobov, cosine_series
from riesz.measures import as_measure
from riesz.points import nets
from riesz.points.lattice import MAX_SIZE, Lattice
from riesz.points.sobol import MAX_DIM, sobol
from riesz.quadrature.rules.rule import Rule, require_room
from riesz.quadrature.rules.weighted_points import unit_cube

SCRAMBLES = ("linear", "nested", "shift", "none")
# A float64 has 52 digits, so a higher order would leave each coordinate fewer than 7 of them.
HIGHEST_ORDER = 7


class GeneratedRule(Rule):
    """The first n points of a lattice or a net, which are made when first asked for."""

    def __init__(self, generator: Any, n: int, dim: int) -> None:
        self.generator, self.over, self._size = generator, unit_cube(dim), n

    def __len__(self) -> int:
        return self._size

    @cached_property
    def points(self) -> Array:  # type: ignore[override]
        require_room(len(self), self.over.dim)
        points = self.generator.coordinates(0, len(self)).T
        points.flags.writeable = False  # They must stay the generator's.
        return points

    @cached_property
    def weights(self) -> Array:  # type: ignore[override]
        require_room(len(self), 1)
        weights = np.full(len(self), 1 / len(self))
        weights.flags.writeable = False
        return weights


def lattice(
    n: int,
    dim: int,
    *,
    smoothness: float = 1,
    importance: Any = 1.0,
    shift: bool = True,
    tent: bool = False,
    extensible: bool = False,
    rng: Any = None,
) -> Rule:
    """Build a rank-1 lattice for the unit cube, component by component, in O(dim · n log n).

    Parameters
    ----------
    n : int
        A prime or a power of two.
    dim : int
    smoothness, importance
        Those of the `Korobov` kernel whose worst-case error is minimised. In more than a few
        dimensions, give importances that are small or that fall, such as 0.1 or 1/j².
    shift : bool
        Add a uniform shift, which makes the rule unbiased.
    tent : bool
        Fold each coordinate by 1 − |2x − 1|, which suits integrands that are not periodic.
    extensible : bool
        Make the first 2^m points a good lattice for every m.
    rng : seed or Generator, optional

    Examples
    --------
    >>> lattice(256, 2, importance=0.7).generator.vector
    array([ 1, 75])
    """
    from riesz.points.cbc import search

    n, dim = as_count(n, "n", most=MAX_SIZE), as_count(dim, "dim", most=MAX_DIM)
    kernel, rng = Korobov(smoothness, importance), as_rng(rng)
    shift, tent = as_flag(shift, "shift"), as_flag(tent, "tent")
    extensible = as_flag(extensible, "extensible")
    # Where errors in this space are lost in rounding, its rougher powers can still tell them apart.
    orders = np.arange(smoothness, 0.99, -1).tolist() or [smoothness]
    importance = for_each_coordinate(kernel.importance, "importance", dim)
    spaces = [(partial(_series, order), importance ** (order / smoothness)) for order in orders]
    points = Lattice(search(n, spaces, extensible=extensible), n, tent=tent)
    return GeneratedRule(points.shifted(rng) if shift else points, n, dim)


def digital_net(
    n: int, dim: int, *, order: int = 1, scramble: str = "linear", rng: Any = None
) -> Rule:
    """Return the first n points of a Sobol' sequence in the unit cube.

    Parameters
    ----------
    n : int
        A power of two.
    dim : int
    order : int
        Interlace this many coordinates into each. The error then falls almost like n^−order on
        integrands with that many derivatives in each coordinate, periodic or not.
    scramble : {"linear", "nested", "shift", "none"}
        Matoušek's linear scramble with a digital shift, Owen's nested scramble, a digital shift
        alone, or nothing. All but the last make the rule unbiased.
    rng : seed or Generator, optional

    Examples
    --------
    >>> rule = digital_net(1024, 1, order=2, rng=0)
    >>> abs(rule(lambda x: np.exp(x[:, 0])) - (np.e - 1)) < 1e-6
    True
    """
    n, order = as_count(n, "n", most=MAX_SIZE), as_count(order, "order", most=HIGHEST_ORDER)
    dim, rng = as_count(dim, "dim", most=MAX_DIM // order), as_rng(rng)
    as_choice(scramble, "scramble", SCRAMBLES)
    sequence = nets.first_points(sobol(dim * order, scramble=False), n)
    if scramble == "nested":
        return GeneratedRule(nets.NestedScramble(sequence, int(rng.integers(2**63)), order), n, dim)
    if scramble == "linear":
        sequence = sequence.scrambled(rng)
    elif scramble == "shift":
        sequence = nets.digitally_shifted(sequence, rng)
    return GeneratedRule(nets.interlaced(sequence, order), n, dim)


def monte_carlo(n: int, over: Any, *, rng: Any = None) -> Rule:
    """Return n independent points of a measure.

    Examples
    --------
    >>> from riesz import Box
    >>> monte_carlo(4, Box(0, 2), rng=0).weights
    array([0.5, 0.5, 0.5, 0.5])
    """
    n, over = as_count(n, "n"), as_measure(over)
    require_room(n, over.dim, copies=3)
    points = over.sample(n, as_rng(rng))
    return Rule(points, over.weigh(points, np.full(n, 1 / n)), over)


def _series(order: float, x: Array) -> Array:
    """The periodic part of the Korobov kernel."""
    return evaluate(Program(cosine_series(order, X)), x=x)[0]
