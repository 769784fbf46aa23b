"""Writing a rule: a lattice or a net as its generator, and anything else as a table."""

from riesz.files.atomic import PathLike, as_path, replacing
from riesz.points import formats
from riesz.points.base2 import DigitalSequence
from riesz.points.lattice import Lattice
from riesz.quadrature.rules.weighted_points import WeightedPoints

WEIGHT = "weight"
_TABLE_SUFFIXES = {".csv", ".tsv", ".xlsx"}


def write(rule: WeightedPoints, path: PathLike) -> None:
    """Write the file whole or not at all."""
    as_table = _TABLE_SUFFIXES & set(map(str.lower, as_path(path).suffixes))
    if isinstance(rule.generator, Lattice | DigitalSequence) and len(rule) > 1 and not as_table:
        from riesz.files.sources import open_packed

        with replacing(path) as draft, open_packed(draft, "wt") as file:
            file.write(formats.render(rule.generator))
        return
    import pandas as pd

    from riesz.files.writing import write_table

    names = [f"x{j + 1}" for j in range(rule.points.shape[1])]
    write_table(pd.DataFrame(rule.points, columns=names).assign(**{WEIGHT: rule.weights}), path)
