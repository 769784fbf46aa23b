"""Input files that are written for each run, with its values in place of {name}."""

import difflib
import os
import re
from collections.abc import Sequence
from pathlib import Path

from riesz.checks import Array
from riesz.errors import InputError

SUFFIXES = (".in", ".template", ".tmpl", ".tpl")
# Every byte outside the slots is kept, whatever the encoding.
_BYTES = "utf-8", "surrogateescape"


class Template:
    """The file `source`, from which each run gets the file `path`.

    A slot is {name} or ${name}, with any format of Python's, as in {name:10.3E}. Other braces stay.
    """

    def __init__(self, option: str, names: Sequence[str]) -> None:
        source, _, path = (option, "", "") if os.path.isfile(option) else option.partition("=")
        self.source, self._names = Path(source).expanduser(), list(names)
        try:
            self._text = self.source.read_bytes().decode(*_BYTES)
        except OSError as error:
            raise InputError(f"--template: cannot read {source}: {error.strerror}.") from None
        if not (path or self.source.suffix.lower() in SUFFIXES):
            raise InputError(
                f"--template: say which file {source} becomes, as in --template {source}=a.inp, "
                f"or end its name in {' or '.join(SUFFIXES[:2])}."
            )
        self.path = Path(os.path.relpath(path or self.source.with_suffix("")))
        self._slot = re.compile(rf"\$?\{{({'|'.join(map(re.escape, names))})(?::([^{{}}\n]*))?\}}")
        slots = self._slot.findall(self._text)
        self.used = {name for name, _ in slots}
        self._check(slots)

    def __str__(self) -> str:
        return f"{self.source}={self.path}"

    def write(self, path: Path, point: Array) -> None:
        """Write the file for one run."""
        values = dict(zip(self._names, point, strict=True))
        text = self._slot.sub(lambda slot: spelt(values[slot[1]], slot[2]), self._text)
        path.write_bytes(text.encode(*_BYTES))
        path.chmod(self.source.stat().st_mode | 0o200)

    def _check(self, slots: list[tuple[str, str]]) -> None:
        names = {name.lower(): name for name in self._names}
        for word in set(re.findall(r"(?<!\$)\{\s*(\w+)\s*\}", self._slot.sub("", self._text))):
            if close := difflib.get_close_matches(word.lower(), names, 1, 0.75):
                raise InputError(
                    f"{self.source} has {{{word}}}. Did you mean {{{names[close[0]]}}}?"
                )
        if not slots:
            raise InputError(
                f"{self.source} has no slot such as {{{self._names[0]}}}. Put one where each input "
                "goes, and save the file as UTF-8 or ASCII."
            )
        for name, form in slots:
            try:
                spelt(1.0, form)
            except ValueError:
                raise InputError(
                    f"{self.source}: {{{name}:{form}}} is no format for a number. Write "
                    f"{{{name}}}, or for a fixed width {{{name}:12.5E}} or {{{name}:5.0f}}."
                ) from None


def spelt(value: float, form: str | None = None) -> str:
    """Without a format, every digit is passed on, and a count such as 3 is not written 3.0."""
    return format(float(value), form) if form else repr(float(value)).removesuffix(".0")
