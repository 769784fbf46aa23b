"""Reading a rule: a lattice or a net from its generator, and anything else from a table."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from riesz.checks import Array, as_count, as_flag, as_rng
from riesz.errors import InputError
from riesz.files.atomic import PathLike
from riesz.measures import Measure
from riesz.points import formats, nets
from riesz.points.base2 import DigitalSequence
from riesz.points.lattice import Lattice
from riesz.quadrature.rules.rule import Rule
from riesz.quadrature.rules.uniform import GeneratedRule
from riesz.quadrature.rules.weighted_points import unit_cube
from riesz.quadrature.rules.writing import WEIGHT

# A table names its weights outside a comment or, as `numpy.savetxt` has it, in the comment just
# above its numbers. The comments of a lattice may speak of weights too.
_NAMES_WEIGHTS = re.compile(
    rf"^[^#\n]*{WEIGHT}|^#.*\b{WEIGHT} *\n[^#\n]*\.", re.MULTILINE | re.IGNORECASE
)


def read(
    path: PathLike,
    *,
    n: int | None = None,
    dim: int | None = None,
    shift: bool = False,
    over: Any = None,
    rng: Any = None,
) -> Rule:
    """Read a rule that `Rule.write`, LatNet Builder or QMCPy's collection holds.

    Parameters
    ----------
    path : path
    n, dim : int, optional
        Take only the first points, a power of two, or the first coordinates of a lattice or net.
        A generating vector with no header, as in Kuo's files, needs n.
    shift : bool
        Give a lattice a fresh shift, or a net a fresh digital shift, drawn from `rng`.
    over : measure, optional
        What a table of points and weights integrates over. The default is the unit cube, if that
        holds the points. A lattice or a net is carried to this measure.

    Examples
    --------
    >>> import tempfile
    >>> from riesz.rules import lattice
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     lattice(64, 5).write(f"{folder}/lattice.txt")
    ...     read(f"{folder}/lattice.txt", dim=2).points.shape
    (64, 2)
    """
    from riesz.files.sources import read_pages

    n, shift = None if n is None else as_count(n, "n"), as_flag(shift, "shift")
    text = "".join(page.text for page in read_pages(path)[:1])
    if _NAMES_WEIGHTS.search(text):
        if n is not None or dim is not None or shift:
            raise InputError(
                f"{path} is a table, so n, dim and shift do not apply. Leave them out."
            )
        return _read_table(path, over)
    found = formats.parse(text, str(path), n)
    size = found.size if isinstance(found, Lattice) else 1 << len(found.columns)
    n = as_count(n or size, "n", most=size)
    dim = as_count(found.dim if dim is None else dim, "dim", most=found.dim)
    if isinstance(found, DigitalSequence):
        found = nets.first_points(DigitalSequence(found.columns[:, :dim], found.shift[:dim]), n)
        found = nets.digitally_shifted(found, as_rng(rng)) if shift else found
    else:
        moved = None if found.shift is None else found.shift[:dim]
        if size % n:
            raise InputError(f"n is {n}, which does not divide the lattice's size, {size}.")
        found = replace(found, vector=found.vector[:dim] % n, size=n, shift=moved)
        found = found.shifted(as_rng(rng)) if shift else found
    rule = GeneratedRule(found, n, dim)
    return rule if over is None else rule.to(over)


def _read_table(path: PathLike, over: Any) -> Rule:
    from riesz.files.tables import read_table

    table = read_table(path)
    weight = table.find(WEIGHT)
    columns = [table.numbers(name) for name in table.variables if name != weight]
    if not columns:
        raise InputError(f"{path} has weights but no points. Add a column for each coordinate.")
    points, weights = np.column_stack(columns), table.numbers(weight)
    if over is None:
        cube = unit_cube(len(columns))
        over = cube if cube.contains(points).all() else _Unstated(len(columns))
    return Rule(points, weights, over)


class _Unstated(Measure):
    """What a table integrates over, when nobody has said. The rule can be applied, not judged."""

    def __init__(self, dim: int) -> None:
        self.dim = dim

    def parameters(self) -> dict[str, Any]:
        return {"dim": self.dim}

    def from_unit(self, U: Array) -> Array:
        raise InputError("A table does not say what it integrates over. Pass over= to rules.read.")

    def to_unit(self, X: Array) -> Array:
        return self.from_unit(X)
