"""The rows of a block, split into columns by pandas' parser."""

import functools
import io
import re
from itertools import chain, pairwise, zip_longest

import numpy as np
import pandas as pd

from riesz.checks import Array
from riesz.files.blocks import Block
from riesz.files.numbers import decimal_evidence, is_blank, is_number
from riesz.files.records import COMMENT, is_filled
from riesz.files.totals import SUBTOTAL

# The cells, spread over the table, that show its decimal mark and which columns are plain numbers.
SAMPLE_CELLS = 5000
# Characters parsed at a time. Their copies then stay in cache, and Ctrl-C gets a turn.
_PIECE = 2**22
_MISSING = ["", "NA", "NaN", "nan"]
# Older versions of pandas lose the last bit of a number unless asked not to.
_EXACT = {"float_precision": "round_trip"} if pd.__version__ < "3.1" else {}


class Body:
    """The columns of a block, by position.

    If the block is an excerpt, `text[start:stop]` has all its rows, which are taken to be one line
    each. That holds only if the result `is_regular`.

    Attributes
    ----------
    plain : dict
        The values of each column that holds nothing but bare numbers.
    marks : set of str
        The decimal marks that some column of numbers demands.
    """

    def __init__(
        self, block: Block, decimal: str | None, text: str = "", start: int = 0, stop: int = 0
    ) -> None:
        records, self.separator = block.records, block.records.separator
        self.patterns = set(records.patterns[block.rows].tolist())
        self.width = max(len(block.names), *map(len, self.patterns))
        self.lines = records.lines[block.rows]
        if text:
            self._text, self._pieces = text, _between_lines(text, start, stop)
        else:
            self._text, self._pieces = _between_records(records.texts[block.rows])
        rows = block.rows[:: max(1, len(block.rows) * self.width // SAMPLE_CELLS)]
        sample = list(zip_longest(*map(records.cells, rows), fillvalue=""))
        # A comma in a column of text says nothing of numbers, and a workbook's have no mark at all.
        workbook = block.stored is not None
        numbers = [] if workbook else list(chain(*filter(_all_numbers, sample)))
        self.marks, doubtful = decimal_evidence(numbers)
        points = self.separator == "," and any("." in c and "," not in c for c in numbers)
        self.decimal = decimal or ("," if self.marks == {","} and not points else ".")
        self.plain: dict[int, Array] = {}
        self._distinct: dict[int, tuple[Array, Array]] = {}
        settled = decimal or self.marks == {self.decimal} or not (doubtful or self.marks)
        mark = "." if workbook else self.decimal
        if settled and mark != self.separator:
            self._read_plain(sample, mark)
        if text and self.plain:
            self.lines = self.lines[0] + np.arange(len(self.plain[min(self.plain)]))

    def distinct(self, position: int) -> tuple[Array, Array]:
        """For each row, its place among a column's distinct cells; and those, as written."""
        if position not in self._distinct:
            others = set(range(self.width)) - set(self.plain)
            wanted = others if position in others else self.plain
            frames = self._parse(dtype=object, na_filter=False)
            self._distinct |= {other: pd.factorize(_column(frames, other)) for other in wanted}
        codes, cells = self._distinct[position]
        codes = codes[: len(self.lines)]
        return codes, cells[: codes.max() + 1]  # A row that was dropped may have brought the last.

    def drop_last(self) -> None:
        """Leave out the last row."""
        self.lines = self.lines[:-1]
        self.plain = {position: values[:-1] for position, values in self.plain.items()}

    def is_regular(self) -> bool:
        """Whether every line is a row with a number, so that none needs a closer look."""
        if not self.plain:
            return False
        missing = {position: np.isnan(values) for position, values in self.plain.items()}
        for position in range(self.width):
            if position in missing:
                blank = missing[position]
            else:
                _, cells = self.distinct(position)
                blank = cells == ""
                aside = position == 0 and any(COMMENT.match(c) or SUBTOTAL.match(c) for c in cells)
                if aside or "\n" in "".join(cells):
                    return False
            # The excerpt must show every column that is in use. Spaces cannot show a gap.
            unseen = not is_filled(position, self.patterns)
            if (unseen and not blank.all()) or (self.separator == " " and blank.any()):
                return False
        return not functools.reduce(np.logical_and, missing.values()).any()

    def _parse(self, **options: object) -> list[pd.DataFrame]:
        # Two rows of full width keep pandas from judging the width, or an index, by a row of ours.
        header = self.separator.join(map(str, range(self.width)))
        top = f"{header}\n{self.separator.join(['0'] * self.width)}\n"

        def parse(piece: slice) -> pd.DataFrame:
            text = f"{top}{self._text[piece]}\n"
            return pd.read_csv(
                io.BytesIO(text.encode()),
                sep=r"\s+" if self.separator == " " else self.separator,
                skipinitialspace=" " in text,  # It slows the parser by a third.
                skip_blank_lines=False,
                low_memory=False,
                **options,
            )

        return list(map(parse, self._pieces))

    def _read_plain(self, sample: list[tuple[str, ...]], decimal: str) -> None:
        bare = re.compile(rf"[-+]?\d*[{decimal}]?\d*(?:[eE][-+]?\d+)?|NA|NaN|nan", re.ASCII)
        likely = {i for i, cells in enumerate(sample) if all(map(bare.fullmatch, cells))}
        others = set(range(self.width)) - likely
        try:
            frames = self._parse(
                dtype={str(i): object for i in others},
                decimal=decimal,
                keep_default_na=False,
                na_values={str(i): _MISSING for i in likely},
                **_EXACT,
            )
        except ValueError:  # A row outside the sample is too long, or a piece ends inside quotes.
            return
        self._distinct = {i: pd.factorize(_column(frames, i)) for i in others}
        for i in sorted(likely):  # A row outside the sample may hold something else.
            if all(frame[str(i)].dtype.kind in "if" for frame in frames):
                self.plain[i] = _column(frames, i).astype(float, copy=False)


def _all_numbers(cells: tuple[str, ...]) -> bool:
    return all(is_number(cell) or is_blank(cell) for cell in cells)


def _column(frames: list[pd.DataFrame], position: int) -> Array:
    return np.concatenate([frame[str(position)].to_numpy()[1:] for frame in frames])


def _between_lines(text: str, start: int, stop: int) -> list[slice]:
    """Cut a stretch of text into pieces, at line ends."""
    pieces = []
    while (end := text.find("\n", start + _PIECE, stop)) >= 0:
        pieces.append(slice(start, end))
        start = end + 1
    return [*pieces, slice(start, stop)]


def _between_records(rows: Array) -> tuple[str, list[slice]]:
    """Join records, which may hold line ends of their own, and cut between them."""
    starts = np.cumsum([0, *map(len, rows)]) + np.arange(len(rows) + 1)
    cuts = [*starts[np.unique(starts[:-1] // _PIECE, return_index=True)[1]], starts[-1]]
    return "\n".join(rows), [slice(start, stop - 1) for start, stop in pairwise(cuts)]
