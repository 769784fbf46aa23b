"""How a file writes decimal marks and dates, for columns whose own cells leave a doubt."""

from collections.abc import Callable
from dataclasses import dataclass

from riesz.checks import Array
from riesz.errors import InputError
from riesz.files.bodies import SAMPLE_CELLS, Body
from riesz.files.dates import find_order
from riesz.files.numbers import decimal_evidence


@dataclass
class Conventions:
    """What the user said about one table, and what its other columns have shown.

    `last_order` is the order of day and month that was last seen.
    """

    source: str
    body: Body
    tell: Callable[[str], object]
    given_decimal: str | None
    given_order: str | None
    last_order: str | None = None

    def decimal_mark(self, name: str, cells: Array) -> str:
        """The mark that the column shows, or else the file, or else the separator's custom."""
        if self.given_decimal:
            return self.given_decimal
        marks, doubtful = decimal_evidence(cells[:SAMPLE_CELLS])
        for shown in (marks, self.body.marks):
            if len(shown) == 1:
                return min(shown)
        separator = self.body.separator
        customary = separator == "," or (separator != ";" and "." in (doubtful or ""))
        if doubtful and not marks and not customary:
            raise InputError(
                f"{self.source}, column {name!r}: {doubtful!r} may have a decimal mark or a "
                "thousands mark. Say which with --decimal point or --decimal comma."
            )
        return "."

    def date_order(self, name: str, cells: Array) -> str | None:
        """The order of day and month that the column shows, or else the one seen before."""
        if self.given_order:
            return self.given_order
        shown, doubtful = find_order(cells)
        if doubtful and not self.last_order:
            raise InputError(
                f"{self.source}, column {name!r}: {doubtful!r} may have the day or the month "
                "first. Say which with --dates day-first or --dates month-first."
            )
        if doubtful:
            self.tell(f"Read {name!r} {self.last_order}, like earlier dates. If wrong: --dates.")
        self.last_order = shown or self.last_order
        return self.last_order
