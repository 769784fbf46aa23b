"""The table reader: one for every command, with no knowledge of any vendor's format."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from riesz.checks import Array
from riesz.errors import InputError
from riesz.files.atomic import PathLike
from riesz.files.blocks import Block, find_blocks
from riesz.files.bodies import Body
from riesz.files.columns import Table
from riesz.files.comments import with_marked_rows
from riesz.files.conventions import Conventions
from riesz.files.names import MOST_LISTED, listing, match, name_columns, on_lines
from riesz.files.records import COMMENT, EMPTY, VALUE, find_separator, read_records
from riesz.files.sources import Page, read_pages
from riesz.files.totals import (
    SUBTOTAL,
    ends_in_its_sum,
    possible_summaries,
    summary_label,
    without_subtotals,
)

# The first block that has this share of the largest one's values is the one taken by default.
SUBSTANTIAL = 0.25
# The characters at each end of a long text that show its layout.
EXCERPT = 2**14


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
    path: PathLike,
    hints: Hints | None = None,
    *,
    columns: Sequence[str] = (),
    tell: Callable[[str], object] = warnings.warn,
) -> Table:
    """Read a table from delimited text, which may be compressed, or from a workbook.

    Parameters
    ----------
    path : path
        The file, or "-" for standard input.
    hints : Hints, optional
        The block (from 1), the line that holds the names (0 for none), the separator, the decimal
        mark, the order of dates and the encoding. Each is worked out where it is not given.
    columns : sequence of str
        The columns that will be asked for. Of several blocks, one that has them is taken.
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
        block, body, notes = _read_regular(pages, hints) or _read_closely(pages, hints, columns)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    records, header = block.records, block.header
    if hints.header is None and header is not None and VALUE in records.patterns[header]:
        line = records.lines[header]
        notes.append(
            f"Took line {line} as the names, though it holds numbers. If it is data: --header 0."
        )
    alone = len(block.rows) + (header is not None) == len(records.lines)
    dropped = _drop_total(block, body, notes)
    for note in notes:
        tell(note)
    conventions = Conventions(str(path), body, tell, hints.decimal, hints.dates)
    return Table(block, body, conventions, rewritable=alone and not (dropped or pages[0].sheet))


def _drop_total(block: Block, body: Body, notes: list[str]) -> bool:
    """Leave out a last row that sums the others, and return whether there was one."""
    sums, line = sum(map(ends_in_its_sum, body.plain.values())), body.lines[-1]
    # One sum could be chance, unless the row starts with a gap where a label would be.
    if sums > 1 or (sums and not block.records.cells(block.rows[-1])[0]):
        notes.append(f"Not read as data: line {line}, which is the total of the rows above.")
        body.drop_last()
        return True
    if sums:
        notes.append(f"Line {line} was read as data, but looks like a total. If so, remove it.")
    return False


def _read_closely(
    pages: list[Page], hints: Hints, columns: Sequence[str]
) -> tuple[Block, Body, list[str]]:
    """Look at every line."""
    blocks = [block for page in pages for block in _blocks_of(page, hints)]
    block, notes = _choose(blocks, hints.block, columns)
    _require_rectangle(block)
    return block, Body(block, hints.decimal), (notes or _skipped(block)) + _doubtful_rows(block)


def _read_regular(pages: list[Page], hints: Hints) -> tuple[Block, Body, list[str]] | None:
    """Take the layout of a long text from its two ends, if pandas finds the rest to be alike."""
    if len(pages) > 1 or len(text := pages[0].text) < 8 * EXCERPT or hints.block:
        return None
    top, end = text[:EXCERPT].rpartition("\n")[0], text[-EXCERPT:].partition("\n")[2]
    try:
        blocks = _blocks_of(replace(pages[0], text=f"{top}\n{end}"), hints)
        block, notes = _choose(blocks, None)
        _require_rectangle(block)
    except InputError:  # Its line numbers are those of the excerpt.
        return None
    lines = block.records.lines
    above = top.split("\n")[: lines[block.rows[0]] - 1]
    start = sum(map(len, above)) + len(above)
    if notes or start > len(top) or block.rows[0] + len(block.rows) < len(lines):
        return None
    if summary_label(block.records.texts[block.rows[-1]]):
        return None  # Only all the rows show whether it sums them up.
    if block.records.separator == " " and text.find(" #", start) >= 0:
        return None  # pandas would take a remark after the numbers for a cell.
    body = Body(block, hints.decimal, text, start, len(text) - len(end) + len(end.rstrip("\n")))
    return (block, body, _skipped(block)) if body.is_regular() else None


def _blocks_of(page: Page, hints: Hints) -> list[Block]:
    separator = page.separator or hints.separator or find_separator(page.text)
    records = with_marked_rows(without_subtotals(read_records(page.text, separator)))
    blocks = find_blocks(records, hints.header) if any(records.patterns) else []
    return [replace(block, title=page.sheet or block.title, stored=page.stored) for block in blocks]


def _choose(
    blocks: list[Block], wanted: int | None, columns: Sequence[str] = ()
) -> tuple[Block, list[str]]:
    """Return the wanted block, or else the best for these columns, and a note on any others."""
    if not blocks:
        raise InputError("there are no rows of data in it.")
    most = max(block.weight for block in blocks)
    blocks = [b for b in blocks if b.weight == most or (len(b.rows) > 1 and not b.settings)]
    labels = [f"{number}: {_label(block)}" for number, block in enumerate(blocks, 1)]
    choices = listing(labels, MOST_LISTED, "; ")
    if wanted is None:
        found = np.array([sum(_has(block, name) for name in columns) for block in blocks])
        weights = np.where(found == found.max(), [block.weight for block in blocks], 0)
        wanted = 1 + int(np.argmax(weights >= SUBSTANTIAL * weights.max()))
    if not 1 <= wanted <= len(blocks):
        raise InputError(f"there is no block {wanted}. The blocks are {choices}.")
    if wanted > MOST_LISTED:
        choices += f"; {labels[wanted - 1]}"
    note = f"Took block {wanted} of {len(blocks)} ({choices}). Pick another with --block."
    return blocks[wanted - 1], [note] if len(blocks) > 1 else []


def _has(block: Block, column: str) -> bool:
    """Whether a block has a column of this name or number."""
    names = list(name_columns(block.names, {block.pattern}, len(block.pattern)))
    try:
        return bool(match(column, names, "")) or (column.isdecimal() and int(column) <= len(names))
    except InputError:  # It has several, which the table will say.
        return True


def _label(block: Block) -> str:
    lines = f"lines {_span(block.records.lines[block.rows])}"
    return f"{block.title!r}, {lines}" if block.title else lines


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
    used_so_far = np.cumsum(used)
    indices = np.flatnonzero(~used & ((records.patterns != "") | (used_so_far > 0)))
    if not len(indices):
        return []
    stretches = np.split(records.lines[indices], 1 + np.flatnonzero(np.diff(used_so_far[indices])))
    spans = listing(list(map(_span, stretches)), MOST_LISTED)
    example = records.texts[indices[-1]].strip()[:40]
    return [
        f"Not read as data: {'lines' if len(indices) > 1 else 'line'} {spans} (last: {example!r})."
    ]


def _doubtful_rows(block: Block) -> list[str]:
    """Notes on the rows that were kept, though they start as a comment or a summary does."""
    records, rows, notes = block.records, block.rows, []
    for start, reason, kind in (
        (COMMENT, "the cells of a row", "comment"),
        (SUBTOTAL, "no sum of the rows beside it", "subtotal"),
    ):
        if lines := [records.lines[i] for i in rows if start.match(records.texts[i])]:
            notes.append(
                f"Read as data, with {reason}: {on_lines(lines)}. If that is a {kind}, remove it."
            )
    for row in rows[possible_summaries(records, rows)]:
        notes.append(
            f"Line {records.lines[row]} was read as data, since its numbers are not the "
            f"{summary_label(records.texts[row])} of the rows above. If it is a summary, remove it."
        )
    return notes


def _span(lines: Array) -> str:
    return f"{lines[0]}" if lines[0] == lines[-1] else f"{lines[0]}–{lines[-1]}"
