"""Keeping text from being run as a formula when a spreadsheet opens it."""

from riesz.files.numbers import is_blank, is_number

FORMULA_STARTS = ("=", "+", "-", "@")


def guard(cell: str) -> str:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    risky = cell.lstrip("' \t\r").startswith(FORMULA_STARTS)
    return f"'{cell}" if risky and not (is_number(cell) or is_blank(cell)) else cell


def unguard(cell: str) -> str:
    """Undo `guard`."""
    return cell[1:] if cell.startswith("'") and guard(cell[1:]) == cell else cell
