"""What a command prints: a few labelled lines, or JSON."""

import json
import math
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any

import numpy as np


@dataclass
class Report:
    """A result in both forms. `data` is keyed by the result's attribute names."""

    data: dict[str, Any]
    converged: bool = True
    lines: list[tuple[str, str]] = field(default_factory=list)
    #: A table to print in place of the lines, so that it can be piped.
    table: str = ""
    #: Text to print above the lines.
    summary: str = ""

    def add(self, label: str, text: str) -> None:
        """Add a line to the summary."""
        self.lines.append((label, text))

    def as_text(self) -> str:
        """The lines, with their labels in a column."""
        if self.table:
            return self.table.removesuffix("\n")
        width = max((len(label) for label, _ in self.lines), default=0)
        lines = "\n".join(f"{label:{width}}  {text}" for label, text in self.lines)
        return "\n\n".join(filter(None, [self.summary, lines]))

    def as_json(self) -> str:
        """Strict JSON: NaN is null, infinity is "inf", and a complex number is an object."""
        return json.dumps(_plain(self.data), allow_nan=False)


def attributes(result: object, *names: str) -> dict[str, Any]:
    """These attributes of a result, by name."""
    return {name: getattr(result, name) for name in names}


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if is_dataclass(value):
        value = {item.name: getattr(value, item.name) for item in fields(value)}
    elif hasattr(value, "_asdict"):
        value = value._asdict()
    elif isinstance(value, complex):
        value = {"real": value.real, "imag": value.imag}
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value
