"""From a file on disk to lines of text, whatever its encoding, compression or format."""

import bz2
import csv
import gzip
import io
import lzma
import re
import sys
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from bs4 import UnicodeDammit

from riesz.checks import Array
from riesz.errors import InputError
from riesz.files.atomic import PathLike, as_path
from riesz.files.cells import spell
from riesz.files.records import SAMPLE_CHARACTERS
from riesz.runtime import memory

MOST_BYTES = 2**31
# Reading holds the text, its lines and its cells at once.
MEMORY_PER_BYTE = 10
# For a file without a byte-order mark, in order of preference. A statistical guess would take a
# lone µ among numbers for another alphabet.
ENCODINGS = ["utf-8", "cp1252", "latin-1"]
# Bytes unpacked between two checks of the size.
_PIECE = 2**24
# How .xls files and workbooks with a password start.
_COMPOUND = b"\xd0\xcf\x11\xe0"
# How Parquet, NumPy, HDF5 or PNG, and PDF files start.
_BINARY = (b"PAR1", b"\x93NUMPY", b"\x89", b"%PDF")
# Control characters that text has no use for. They are 9% of random bytes, and more of most others.
_CONTROL, MOST_CONTROL = re.compile(r"[\x01-\x08\x0e-\x19\x1b-\x1e\x7f]"), 0.02
# The namespace of a workbook saved as Strict Open XML, which openpyxl takes to have no sheets.
_STRICT = b"http://purl.oclc.org/ooxml/"
# How compressed files start.
_PACKED = {".gz": b"\x1f\x8b", ".bz2": b"BZh91AY", ".xz": b"\xfd7zXZ"}
_OPENERS: dict[str, Callable] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


@dataclass(frozen=True)
class Page:
    """The text of a file, or of one sheet of a workbook, with `\\n` for every line end.

    A sheet also has its cells as they are stored. Line i of its text spells row i of those.
    """

    text: str
    sheet: str = ""
    separator: str | None = None
    stored: Array | None = None


def read_pages(path: PathLike, encoding: str | None = None) -> list[Page]:
    """Return the text of a file, or of each sheet of a workbook. `-` is standard input."""
    data = _read_bytes(path)
    if data.startswith(b"PK\x03\x04"):
        return _sheets(data, path)
    if suffix := next((s for s, start in _PACKED.items() if data.startswith(start)), None):
        raise InputError(f"{path} is compressed. Unpack it, or end its name in {suffix}.")
    if data.startswith(_COMPOUND):
        raise InputError(
            f"{path} is not a text file, but an old or encrypted Office file. Save it as .csv, or "
            "as .xlsx without a password."
        )
    text = io.IncrementalNewlineDecoder(None, True).decode(_decode(data, encoding, path), True)
    # Fixed-width exports pad with NUL, joined files keep their marks, and DOS ends with Ctrl-Z.
    text = text.replace("\0", "").replace("\ufeff", "").rstrip("\x1a")
    ends = text[:SAMPLE_CHARACTERS], text[-SAMPLE_CHARACTERS:]
    if data.startswith(_BINARY) or any(map(_is_binary, ends)):
        raise InputError(f"{path} is not a text file. Save or export the table as .csv or .xlsx.")
    return [Page(text)]


def open_packed(path: Path, mode: str) -> IO:
    """Open a file, through the compression that its last suffix names, if any."""
    return _OPENERS.get(path.suffix.lower(), open)(path, mode)


def _is_binary(sample: str) -> bool:
    """Whether there are more control characters than a stray one or two."""
    return len(_CONTROL.findall(sample)) > 2 + MOST_CONTROL * len(sample)


def _decode(data: bytes, encoding: str | None, path: PathLike) -> str:
    if data and not encoding:
        return UnicodeDammit(data, user_encodings=ENCODINGS).unicode_markup or ""
    try:
        return data.decode(encoding or "utf-8")
    except (LookupError, ValueError) as error:
        raise InputError(f"{path} is not text in {encoding} ({error}). Save it as UTF-8.") from None


def _read_bytes(path: PathLike) -> bytes:
    source = as_path(path)
    try:
        if path == "-":
            return _read_stream(sys.stdin.buffer, path)
        _require_room(source.stat().st_size, path)
        if source.is_file() and source.suffix.lower() not in _OPENERS:
            return source.read_bytes()
        with open_packed(source, "rb") as file:
            return _read_stream(file, path)
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {path}: {reason}.") from error


def _read_stream(file: IO[bytes], path: PathLike) -> bytes:
    """All of a pipe or a compressed file, whose size is not known beforehand."""
    data = io.BytesIO()
    while data.write(file.read(_PIECE)):
        _require_room(data.tell(), path)
    return data.getvalue()


def _require_room(size: int, path: PathLike) -> None:
    remedy = "Split it, or load it with pandas or Dask and use riesz from Python."
    if size > MOST_BYTES:
        raise InputError(f"{path} holds more than {MOST_BYTES // 2**30} GB. {remedy}")
    memory.require(MEMORY_PER_BYTE * size, f"Reading {path}", remedy)


def _sheets(data: bytes, path: PathLike) -> list[Page]:
    from riesz.files.workbooks import read_sheets

    try:
        # A sheet's markup takes about five times the room of its cells as text.
        archive = zipfile.ZipFile(io.BytesIO(data))
        _require_room(sum(member.file_size for member in archive.infolist()) // 5, path)
        if _STRICT in archive.read("_rels/.rels"):
            raise InputError(
                f"{path} is a Strict Open XML workbook. Save it as an Excel Workbook or as .csv."
            )
        sheets = read_sheets(data)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Damage shows as any error at all, from zip to the XML's schema.
        raise InputError(
            f"{path} is a zip archive but not a readable workbook. Save it as .csv or .xlsx."
        ) from error
    if not sheets:
        raise InputError(f"{path} has no visible sheet of cells. Unhide one, or save it as .csv.")
    return [Page(_as_text(cells), title, "\t", cells) for title, cells in sheets.items()]


def _as_text(cells: Array) -> str:
    """Each row on one line, so that line numbers are the sheet's row numbers."""
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(
        [" ".join(spell(cell).splitlines()) for cell in row] for row in cells
    )
    return text.getvalue()
