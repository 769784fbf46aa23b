"""Rules in files: a lattice or a net as its generator, and anything else as a table."""

from typing import Any

import numpy as np

from riesz.checks import Array
from riesz.errors import InputError
from riesz.files.atomic import PathLike, as_path, replacing
from riesz.measures import Measure
from riesz.points import formats
from riesz.points.base2 import DigitalSequence
from riesz.points.lattice import Lattice
from riesz.quadrature.rules.rule import Rule, unit_cube

_TABLE_SUFFIXES = {".csv", ".tsv", ".xlsx"}
_WEIGHT = "weight"


def write(rule: Rule, path: PathLike) -> None:
    """Write the file whole or not at all."""
    as_table = _TABLE_SUFFIXES & set(map(str.lower, as_path(path).suffixes))
    if isinstance(rule.generator, Lattice | DigitalSequence) and len(rule) > 1 and not as_table:
        with replacing(path) as draft:
            draft.write_text(formats.render(rule.generator))
        return
    import pandas as pd

    from riesz.files.writing import write_table

    names = [f"x{j + 1}" for j in range(rule.points.shape[1])]
    write_table(pd.DataFrame(rule.points, columns=names).assign(**{_WEIGHT: rule.weights}), path)


def read(path: PathLike, over: Any) -> Rule | Lattice | DigitalSequence:
    """Return a table's rule, or the generator that the file holds."""
    from riesz.files.sources import read_pages

    pages = read_pages(path)
    text = pages[0].text if pages else ""
    if _WEIGHT not in text.partition("\n")[0].partition("#")[0].lower():
        return formats.parse(text, str(path))
    from riesz.files.tables import read_table

    table = read_table(path)
    weight = table.find(_WEIGHT)
    columns = [table.numbers(name) for name in table.names if name != weight]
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
