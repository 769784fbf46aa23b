"""The table reader: one for every command, with no knowledge of any vendor's format."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from riesz.checks import Array
from riesz.errors import InputError
from riesz.files.atomic import PathLike
from riesz.files.blocks import Block, find_blocks
from riesz.files.columns import Table
from riesz.files.records import EMPTY, VALUE, find_separator, read_records
from riesz.files.sources import Page, read_pages

# The first block that has this share of the largest one's values is the one taken by default.
SUBSTANTIAL = 0.25
# Lists in a message stop after this many items.
MOST_LISTED = 8


@dataclass(frozen=True)
class Hints:
    """What the user can say about a file where its contents leave a doubt."""

    block: int | None = None
    header: int | None = None
    separator: str | None = None
    decimal: str | None = None
    dates: str | None = None
    encoding: str | None = None


def read_table(
    path: PathLike, hints: Hints | None = None, *, tell: Callable[[str], object] = warnings.warn
) -> Table:
    """Read a table from delimited text, which may be compressed, or from a workbook.

    Parameters
    ----------
    path : path
        The file, or "-" for standard input.
    hints : Hints, optional
        The block (from 1), the line that holds the names (0 for none), the separator, the decimal
        mark, the order of dates and the encoding. Each is worked out where it is not given.
    tell : callable
        Receives each note: which block was taken, and which lines or units were left out.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "decay.csv")
    ...     _ = path.write_text("Time;Signal\\n0,5;12\\n1,5;7\\n")
    ...     read_table(path).numbers("time")
    array([0.5, 1.5])
    """
    hints = hints or Hints()
    pages = read_pages(path, hints.encoding)
    try:
        blocks = [block for page in pages for block in _blocks_of(page, hints)]
        block, notes = _choose(blocks, hints.block)
        _require_rectangle(block)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    for note in notes or _skipped(block):
        tell(note)
    if (
        hints.header is None
        and block.header is not None
        and VALUE in block.records.patterns[block.header]
    ):
        line = block.records.lines[block.header]
        tell(f"Took line {line} as the names, though it holds numbers. If it is data: --header 0.")
    alone = len(block.rows) + (block.header is not None) == len(block.records.lines)
    rewritable = alone and not pages[0].sheet
    return Table(str(path), block, hints.decimal, hints.dates, tell, rewritable)


def _blocks_of(page: Page, hints: Hints) -> list[Block]:
    separator = page.separator or hints.separator or find_separator(page.text)
    records = read_records(page.text, separator)
    blocks = find_blocks(records, hints.header) if any(records.patterns) else []
    return [replace(block, title=page.sheet or block.title) for block in blocks]


def _choose(blocks: list[Block], wanted: int | None) -> tuple[Block, list[str]]:
    """Return the wanted or the first substantial block, and a note if there are others."""
    if not blocks:
        raise InputError("there are no rows of data in it.")
    most = max(block.weight for block in blocks)
    blocks = [b for b in blocks if b.weight == most or (len(b.rows) > 1 and not b.settings)]
    labels = [
        f"{number}: {f'{block.title!r}, ' * bool(block.title)}"
        f"lines {_span(block.records.lines[block.rows])}"
        for number, block in enumerate(blocks[:MOST_LISTED], 1)
    ]
    listing = "; ".join(labels) + "; …" * (len(blocks) > MOST_LISTED)
    if wanted is None:
        wanted = 1 + [block.weight >= SUBSTANTIAL * most for block in blocks].index(True)
    if not 1 <= wanted <= len(blocks):
        raise InputError(f"there is no block {wanted}. The blocks are {listing}.")
    note = f"Took block {wanted} of {len(blocks)} ({listing}). Pick another with --block."
    return blocks[wanted - 1], [note] * (len(blocks) > 1)


def _require_rectangle(block: Block) -> None:
    """Refuse rows whose cells cannot be put under their columns with certainty."""
    patterns = block.records.patterns[block.rows]
    width = max(len(block.names), len(block.pattern))
    for pattern in dict.fromkeys(patterns.tolist()):
        too_long = len(pattern.rstrip(EMPTY)) > width
        # With spaces between cells, nothing shows which cell is missing.
        unplaced = block.records.separator == " " and len(pattern) < len(block.pattern)
        if too_long or unplaced:
            line = block.records.lines[block.rows[np.argmax(patterns == pattern)]]
            remedy = "Quote cells that hold the separator" if too_long else "Write NA in the gaps"
            raise InputError(
                f"line {line} has {len(pattern)} cells, where the table has {width}. {remedy}."
            )


def _skipped(block: Block) -> list[str]:
    """A note on the lines that are neither rows nor names. Comments above those go without one."""
    records = block.records
    used = np.zeros(len(records.lines), bool)
    used[block.rows] = True
    if block.header is not None:
        used[block.header] = True
    indices = np.flatnonzero(~used & ((records.patterns != "") | (np.cumsum(used) > 0)))
    if not len(indices):
        return []
    stretches = np.split(
        records.lines[indices], 1 + np.flatnonzero(np.diff(np.cumsum(used)[indices]))
    )
    spans = [_span(lines) for lines in stretches[:MOST_LISTED]]
    listing = ", ".join(spans) + ", …" * (len(stretches) > MOST_LISTED)
    example = records.texts[indices[-1]].strip()[:40]
    return [f"Not read as data: line{'s' * (len(indices) > 1)} {listing} (last: {example!r})."]


def _span(lines: Array) -> str:
    return f"{lines[0]}" if lines[0] == lines[-1] else f"{lines[0]}–{lines[-1]}"
