"""From a file on disk to lines of text, whatever its encoding, compression or format."""

import bz2
import csv
import gzip
import io
import lzma
import math
import sys
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass

import charset_normalizer

from riesz.errors import InputError
from riesz.files.atomic import PathLike, as_path

# Reading takes several times the size of the text in memory.
MOST_BYTES = 2**31
# In order of preference. Left free, the detector takes a lone µ among numbers for another alphabet.
ENCODINGS = ["utf_32", "utf_16", "ascii", "utf_8", "cp1252", "latin_1"]
OPENERS: dict[str, Callable] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


@dataclass(frozen=True)
class Page:
    """The text of a file, or of one sheet of a workbook, with `\\n` for every line end."""

    text: str
    sheet: str = ""
    separator: str | None = None


def read_pages(path: PathLike, encoding: str | None = None) -> list[Page]:
    """Return the text of a file, or of each sheet of a workbook. `-` is standard input."""
    data = _read_bytes(path)
    if data.startswith(b"PK\x03\x04"):
        return _sheets(data, path)
    if data.startswith((b"\xd0\xcf\x11\xe0", b"PAR1", b"\x93NUMPY", b"\x89", b"%PDF", b"\x1f\x8b")):
        raise InputError(f"{path} is not a text table. Save it as .csv or .xlsx.")
    allowed = [encoding] if encoding else ENCODINGS
    readings = charset_normalizer.from_bytes(data, cp_isolation=allowed, threshold=math.inf)
    if not readings:
        raise InputError(f"{path} is not text in {encoding or 'a known encoding'}. Save as UTF-8.")
    rank = {name: place for place, name in enumerate(allowed)}
    decoded = min(readings, key=lambda reading: rank.get(reading.encoding, 0))
    text = io.IncrementalNewlineDecoder(None, translate=True).decode(str(decoded), final=True)
    # Fixed-width exports pad with NUL, joined files keep their marks, and DOS ends with Ctrl-Z.
    return [Page(text.replace("\0", "").replace("\ufeff", "").rstrip("\x1a"))]


def _read_bytes(path: PathLike) -> bytes:
    source = as_path(path)
    try:
        if path == "-":
            return sys.stdin.buffer.read()
        with OPENERS.get(source.suffix.lower(), open)(source, "rb") as file:
            data = io.BytesIO()
            while source.stat().st_size <= MOST_BYTES >= data.tell():
                if not data.write(file.read(2**24)):
                    return data.getvalue()
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path}: {reason}.") from error
    raise InputError(
        f"{path} holds more than {MOST_BYTES // 2**30} GB. Split it, or use riesz from Python."
    )


def _sheets(data: bytes, path: PathLike) -> list[Page]:
    import openpyxl

    pages = []
    try:
        for sheet in openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True):
            if sheet.sheet_state != "visible":
                continue
            sheet.reset_dimensions()  # Some programs record a size that cuts the data short.
            rows = [[_spell(cell) for cell in row] for row in sheet.iter_rows(values_only=True)]
            width = max(map(len, rows), default=0)
            text = io.StringIO()
            csv.writer(text, delimiter="\t", lineterminator="\n").writerows(
                row + [""] * (width - len(row)) for row in rows
            )
            pages.append(Page(text.getvalue(), sheet.title, "\t"))
    except (zipfile.BadZipFile, zlib.error, KeyError, OSError, ValueError, SyntaxError) as error:
        raise InputError(
            f"{path} is a zip archive but not a readable workbook. Save it as .csv or .xlsx."
        ) from error
    return pages


def _spell(cell: object) -> str:
    """A cell on one line, so that line numbers are the sheet's row numbers."""
    return "" if cell is None else " ".join(str(cell).splitlines())
