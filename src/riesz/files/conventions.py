"""How a file writes decimal marks and dates, for columns whose own cells leave a doubt."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from riesz.checks import Array
from riesz.errors import InputError
from riesz.files.bodies import SAMPLE_CELLS, Body
from riesz.files.dates import find_order
from riesz.files.numbers import decimal_evidence, is_blank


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

    def decimal_mark(
        self, name: str, cells: list[str], before: Mapping[str, str] | None = None
    ) -> str:
        """The mark that the column shows, or else the other columns, or else the custom.

        `before` gives the decimal mark of an earlier table in which this column had a point, or
        a comma.
        """
        if self.given_decimal:
            return self.given_decimal
        marks, doubtful = decimal_evidence(cells[:SAMPLE_CELLS])
        if not doubtful or len(marks) > 1:
            return min(marks) if len(marks) == 1 else self.body.decimal
        written, separator = "," if "," in doubtful else ".", self.body.separator
        shown = marks or (self.body.marks if len(self.body.marks) == 1 else set())
        earlier = {before[written]} if before and written in before else set()
        if len(found := shown | earlier) == 1:
            mark = min(found)
            # Other columns may hold lists such as 1,2, so alone they make no mark a thousands mark.
            if marks or earlier or mark == written:
                return mark
            if mark == ("," if separator == ";" else "."):
                if separator != ",":
                    self.tell(
                        f"Read {doubtful!r} in {name!r} with a thousands mark, as other columns "
                        "suggest. If wrong: --decimal."
                    )
                return mark
            if separator == "," and all("." in cell or is_blank(cell) for cell in cells):
                self.tell(f"Read {name!r} with a decimal point. If wrong: --decimal comma.")
                return "."
        elif not found and _point_is_customary(doubtful, separator):
            return "."
        raise InputError(
            f"{self.source}, column {name!r}: {doubtful!r} may have a decimal mark or a "
            "thousands mark. Say which with --decimal point or --decimal comma."
        )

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


def _point_is_customary(cell: str, separator: str) -> bool:
    """Commas between cells go with a decimal point, as do dollars and pounds; semicolons do not."""
    return separator == "," or (separator != ";" and any(sign in cell for sign in ".$£"))
