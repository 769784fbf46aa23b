"""Turning the parts of a table into points, with each label's mean target taken from every row."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import pandas as pd

from riesz.checks import Array
from riesz.regression.distributed.table import Part, Table
from riesz.regression.frames.categories import FOLDS, Categories
from riesz.regression.frames.cells import as_text
from riesz.regression.frames.encoding import Encoding, row_keys, tidied
from riesz.regression.frames.spellings import BLANK
from riesz.regression.inputs import Inputs


@dataclass(frozen=True, eq=False)
class Encoder:
    """The form of new rows, and that of each training fold, which must not see its own y."""

    inputs: Inputs
    folds: tuple[Inputs, ...] = ()

    @classmethod
    def of(cls, inputs: Inputs, table: Table) -> Self:
        """Complete a sample's encoding. That takes a pass if some column has many labels."""
        columns = inputs.encoding.columns if inputs.encoding else {}
        many = {
            name: column
            for name, column in columns.items()
            if isinstance(column, Categories) and column.means.size
        }
        if not many:
            return cls(inputs)
        add = partial(pd.DataFrame.add, fill_value=0)
        totals = table.sum(partial(_totals, list(many)), add)

        def without(fold: int) -> Inputs:
            found = {name: _retold(kind, totals.loc[name], fold) for name, kind in many.items()}
            return replace(inputs, encoding=Encoding(columns | found))

        return cls(without(-1), tuple(map(without, range(FOLDS))))

    def __call__(self, part: Part) -> Part:
        """Return the rows with the points that the kernel takes."""
        if not self.folds:
            return part._replace(X=self.inputs.convert(part.X, "the model"))
        folds = _folds(part)
        points = [self.folds[i].convert(part.X[folds == i], "the model") for i in np.unique(folds)]
        return part._replace(X=np.vstack(points)[np.argsort(np.argsort(folds, kind="stable"))])


def _folds(part: Part) -> Array:
    return (row_keys(tidied(part.X), part.y) % FOLDS).astype(int)


def _totals(names: list[str], part: Part) -> pd.DataFrame:
    """The weight and the weighted targets, for each column, label and fold."""
    frame, folds = tidied(part.X), _folds(part)
    terms = pd.DataFrame(np.column_stack([part.weights, part.weights[:, None] * part.y]))
    labels = {name: as_text(frame[name]).fillna(BLANK).to_numpy(object) for name in names}
    return pd.concat({name: terms.groupby([labels[name], folds]).sum() for name in names})


def _retold(column: Categories, totals: pd.DataFrame, fold: int) -> Categories:
    labels, folds = (totals.index.get_level_values(level) for level in (0, 1))
    weights, sums = np.hsplit(totals.to_numpy(), [1])
    return column.with_means(pd.Series(labels), sums / weights, weights[:, 0] * (folds != fold))
