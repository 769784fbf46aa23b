"""The rows of a block, split into columns by pandas' parser."""

import functools
import io
import re
from itertools import chain, zip_longest

import numpy as np
import pandas as pd

from riesz.checks import Array
from riesz.files.blocks import Block
from riesz.files.numbers import decimal_evidence
from riesz.files.records import COMMENT, EMPTY, SUBTOTAL

# The cells, spread over the table, that show its decimal mark and which columns are plain numbers.
SAMPLE_CELLS = 5000
_MISSING = ["", "NA", "NaN", "nan"]
# Older versions of pandas lose the last bit of a number unless asked not to.
_EXACT = {"float_precision": "round_trip"} if pd.__version__ < "3.1" else {}


class Body:
    """The columns of a block, by position. If the block is an excerpt, `text` has all its rows.

    Attributes
    ----------
    plain : dict
        The values of each column that holds nothing but bare numbers.
    marks : set of str
        The decimal marks that some cell demands.
    """

    def __init__(self, block: Block, decimal: str | None, text: str | None = None) -> None:
        records, self.separator = block.records, block.records.separator
        self.patterns = set(records.patterns[block.rows].tolist())
        self.width = max(len(block.names), *map(len, self.patterns))
        self.lines = records.lines[block.rows]
        # A header of full width keeps pandas from judging the width by a short row.
        header = self.separator.join(map(str, range(self.width)))
        self._data = "\n".join([header, *([text] if text else records.texts[block.rows])]).encode()
        if text:
            self.lines = self.lines[0] + np.arange(self._data.count(b"\n"))
        rows = block.rows[:: max(1, len(block.rows) * self.width // SAMPLE_CELLS)]
        sample = list(zip_longest(*map(records.cells, rows), fillvalue=""))
        self.marks, doubtful = decimal_evidence(chain(*sample))
        self.decimal = decimal or ("," if self.marks == {","} else ".")
        self.plain: dict[int, Array] = {}
        self._others: dict[int, Array] = {}
        settled = decimal or len(self.marks) == 1 or not (doubtful or self.marks)
        if settled and self.decimal != self.separator:
            self._read_plain(sample)

    def cells(self, position: int) -> Array:
        """One column, as it was written."""
        columns = self._others if position in self._others else self._written
        return columns[position][: len(self.lines)]

    def drop_last(self) -> None:
        """Leave out the last row."""
        self.lines = self.lines[:-1]
        self.plain = {position: values[:-1] for position, values in self.plain.items()}

    def is_regular(self) -> bool:
        """Whether every line is a row with a number, so that none needs a closer look."""
        missing = {position: np.isnan(values) for position, values in self.plain.items()}
        if not missing or len(missing[min(missing)]) != len(self.lines):
            return False
        # The excerpt must show every column that is in use. Spaces cannot show a gap.
        for position in range(self.width):
            blank = missing[position] if position in missing else self.cells(position) == ""
            unseen = not any(p[position : position + 1].strip(EMPTY) for p in self.patterns)
            if (unseen and not blank.all()) or (self.separator == " " and blank.any()):
                return False
        starts = () if 0 in missing else pd.unique(self.cells(0))
        asides = any(COMMENT.match(cell) or SUBTOTAL.match(cell) for cell in starts)
        return not (asides or np.all(list(missing.values()), axis=0).any())

    @functools.cached_property
    def _written(self) -> dict[int, Array]:
        return self._parse(dtype=object, na_filter=False)

    def _parse(self, **options: object) -> dict[int, Array]:
        separator = r"\s+" if self.separator == " " else self.separator
        frame = pd.read_csv(io.BytesIO(self._data), sep=separator, skipinitialspace=True, **options)
        return {int(name): frame[name].to_numpy() for name in frame}

    def _read_plain(self, sample: list[tuple[str, ...]]) -> None:
        bare = re.compile(rf"[-+]?\d*[{self.decimal}]?\d*(?:[eE][-+]?\d+)?|NA|NaN|nan", re.ASCII)
        plain = {i for i, cells in enumerate(sample) if all(map(bare.fullmatch, cells))}
        try:
            self._others = self._parse(
                dtype={str(i): float if i in plain else object for i in range(self.width)},
                decimal=self.decimal,
                keep_default_na=False,
                na_values={str(i): _MISSING for i in plain},
                **_EXACT,
            )
        except ValueError:  # A row outside the sample holds something else.
            return
        self.plain = {position: self._others.pop(position) for position in plain}
