"""The file in which each evaluation is recorded as it finishes.

It is text, and is only ever appended to. The first line names the format, the measure and the
seed. Each later line holds the points and values of one call of f, behind a checksum, so a line
that was cut short or damaged costs those evaluations and no others. A line that starts with
"files" holds digests of the model's files instead, and overrides earlier ones for those files.
One that starts with "withdrawn" repeats an earlier line of values, and cancels it. One that
starts with "failed" holds points at which f gave no value, and the reason. The line "redesigned"
ends the runs of an earlier release's design.
"""

import base64
import json
import os
import sys
import weakref
import zlib
from collections.abc import Iterable
from io import FileIO
from itertools import takewhile
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from riesz.checks import Array
from riesz.errors import InputError
from riesz.files.atomic import PathLike, as_path, require_writable
from riesz.study.runs.failure import Failure
from riesz.study.runs.label import Label

MAGIC = b"riesz checkpoint "
FILES, WITHDRAWN, FAILED = b"files ", b"withdrawn ", b"failed "
REDESIGNED = b"redesigned"
VERSION = 1
DESIGN = 2  # of the automatic method's points. Release 0.2.0, which had the first, wrote none
# On Windows a lock keeps readers from the locked bytes, so it is put far past the end of the file.
LOCKED_BYTE = 2**40
START_AFRESH = "To start afresh, give another file name or delete the file."

Records: TypeAlias = tuple[Array, Array] | None

_locked: weakref.WeakSet[FileIO] = weakref.WeakSet()


def _drop_inherited_locks() -> None:
    """A forked worker would share the lock, and keep it after its parent was killed."""
    for file in list(_locked):
        file.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_drop_inherited_locks)


class Checkpoint:
    """An open, locked checkpoint.

    `earlier` holds the points and values found in it, if any, and `failed` the points and reasons.
    `bygone` holds those of `earlier` that an earlier design chose.
    """

    def __init__(self, path: PathLike) -> None:
        self._label: Label | None = None
        self.bygone: Records = None
        self._mark = b""
        self.path = require_writable(as_path(path, "checkpoint"))
        if self.path.exists() and not self.path.is_file():
            raise InputError(f"The checkpoint {self.path} is not a regular file. Name one.")
        try:
            self._file = FileIO(self.path, "a+")
        except OSError as error:
            raise InputError(f"Cannot open {self.path}: {error.strerror}.") from error
        try:
            self._lock()
            with open(self._file.fileno(), "rb", closefd=False) as lines:
                lines.seek(0)
                self._header = _read_header(lines.readline(), self.path)
                self.earlier, self.failed, self._digests = _read_body(lines if self._header else ())
                if self.outdated:
                    lines.seek(0)
                    before = takewhile(lambda line: not line.startswith(REDESIGNED), lines)
                    self.bygone = _read_body(before)[0]
                    self._mark = b"" if lines.read(1) else b"\n" + REDESIGNED
        except BaseException:
            self._file.close()
            raise

    @property
    def outdated(self) -> bool:
        """Whether its points were chosen by an earlier design, which a new run does not retrace."""
        return self._header is not None and self._header.get("design") != DESIGN

    def agree(self, integral: dict[str, Any], seed: list[int], *, seed_given: bool) -> list[int]:
        """Begin a new checkpoint, or refuse one from another integral. Return the seed to use."""
        seed = self._agree_on_header(integral, seed, seed_given)
        if isinstance(label := integral.get("model"), Label):
            self._agree_on_files(label)
        return seed

    def _agree_on_header(
        self, integral: dict[str, Any], seed: list[int], seed_given: bool
    ) -> list[int]:
        # Tuples and NumPy's numbers must compare equal to what the file makes of them.
        stored, integral = self._header, json.loads(json.dumps(integral, default=str))
        if stored is None:
            header = {"version": VERSION, "design": DESIGN, "seed": seed, **integral}
            self._file.truncate(0)
            if failure := self._append(MAGIC + json.dumps(header).encode() + b"\n"):
                raise InputError(f"{failure.problem}. {failure.remedy}") from failure.cause
            return seed
        refusal = f"The checkpoint {self.path} was made with another"
        for name, value in integral.items():
            if value not in (None, stored.get(name)):
                was = stored.get(name) if stored.get(name) is not None else "it has no label"
                raise InputError(f"{refusal} {name}: {was!s:.200}. {START_AFRESH}")
        if seed_given and stored["seed"] != seed:
            raise InputError(f"{refusal} seed. Give that seed, or none. {START_AFRESH}")
        return stored["seed"]

    def _agree_on_files(self, label: Label) -> None:
        edited = label.edited(self._digests or None)
        if self.earlier and edited and not label.trusted:
            raise InputError(
                f"The checkpoint {self.path} holds runs from before a change to "
                f"{', '.join(edited):.200}. If they still hold, pass --trust-checkpoint. "
                f"{START_AFRESH}"
            )
        if self.earlier and label.on_resume:
            label.on_resume(len(self.earlier[0]), bool(self._digests) or not label.named_files)
        self._label = label
        if failure := self._record_files():
            raise InputError(f"{failure.problem}. {failure.remedy}") from failure.cause

    def _record_files(self) -> Failure | None:
        digests = self._label and self._label.take_unrecorded()
        return self._append(_line(json.dumps(digests).encode(), FILES)) if digests else None

    def record(self, points: Array, values: Array) -> Failure | None:
        """Hand finished runs to the system, after which no kill can lose them, or say why not."""
        return self._record_files() or self._append(_line(_encoded(points, values)))

    def record_failure(self, points: Array, reason: str) -> Failure | None:
        """The same for runs that failed."""
        return self._append(_line(json.dumps([reason, points.tolist()]).encode(), FAILED))

    def withdraw(self, points: Array, values: Array) -> Failure | None:
        """Cancel one call of `record`, whose values have since come into doubt."""
        return self._append(_line(_encoded(points, values), WITHDRAWN))

    def close(self) -> None:
        """Release the file."""
        self._file.close()

    def _append(self, line: bytes) -> Failure | None:
        rest, self._mark = memoryview(self._mark + line), b""
        try:
            while rest:
                rest = rest[self._file.write(rest) :]
        except OSError as error:
            problem = f"Cannot write the checkpoint {self.path}: {error.strerror}"
            return Failure(problem, "Make room and run again; what it holds is safe.", True, error)
        return None

    def _lock(self) -> None:
        try:
            if sys.platform == "win32":
                import msvcrt

                self._file.seek(LOCKED_BYTE)
                msvcrt.locking(self._file.fileno(), msvcrt.LK_NBLCK, 1)
            else:
                import fcntl

                fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            raise InputError(
                f"The checkpoint {self.path} is in use by another run. Wait for that to end, or "
                "give another file name."
            ) from None
        except OSError as error:
            raise InputError(
                f"Cannot lock the checkpoint {self.path}: {error.strerror}. Put it on a local disk."
            ) from error
        _locked.add(self._file)


def read_checkpoint(path: PathLike) -> tuple[Array, Array]:
    """Return the points and values in a checkpoint, in the order in which they finished.

    The run may still be going on. `integrate_samples` accepts the result.

    Examples
    --------
    >>> import tempfile, riesz
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = f"{folder}/runs.ckpt"
    ...     _ = riesz.integrate(np.sin, riesz.Box(0, 1), rtol=0, max_evals=64, checkpoint=path)
    ...     points, values = read_checkpoint(path)
    >>> points.shape, values.shape
    ((64, 1), (64, 1))
    """
    file = as_path(path)
    try:
        with file.open("rb") as lines:
            runs, *_ = _read_body(lines if _read_header(lines.readline(), file) else ())
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}.") from error
    return runs or (np.empty((0, 0)), np.empty(0))


def _read_header(line: bytes, path: Path) -> dict[str, Any] | None:
    if not line.endswith(b"\n") and MAGIC.startswith(line[: len(MAGIC)]):
        return None  # empty, or killed before its first line was whole
    try:
        header = json.loads(line[len(MAGIC) :]) if line.startswith(MAGIC) else {}
        version = header["version"]
        if version == VERSION and "seed" not in header:
            raise KeyError
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is not a riesz checkpoint. Give another file name.") from None
    if version != VERSION:
        raise InputError(
            f"The checkpoint {path} has format {version}, and this riesz reads {VERSION}. "
            "Upgrade riesz, or give another file name."
        )
    return header


def _encoded(points: Array, values: Array) -> bytes:
    kind = "<c16" if values.dtype.kind == "c" else "<f8"
    layout = json.dumps([points.shape, values.shape, kind], separators=(",", ":")).encode()
    numbers = points.astype("<f8").tobytes() + values.astype(kind).tobytes()
    return layout + b" " + base64.b64encode(numbers)


def _line(body: bytes, prefix: bytes = b"") -> bytes:
    # The line break comes first, to part this line from one that was cut short.
    return b"\n%b%08x %b" % (prefix, zlib.crc32(body), body)


def _read_body(lines: Iterable[bytes]) -> tuple[Records, Records, dict[str, str | None]]:
    """Return the good runs, the failed ones with the latest first, and the digests of files."""
    points: list[Array] = []
    values: list[Array] = []
    failures: list[tuple[list[float], str]] = []
    digests = {}
    for line in lines:
        unmarked = line.removeprefix(FILES).removeprefix(WITHDRAWN).removeprefix(FAILED)
        # A crash of the whole machine can leave zeros after the last line.
        checksum, _, body = unmarked.rstrip(b"\0\r\n").partition(b" ")
        if not body or checksum != b"%08x" % zlib.crc32(body):
            continue
        if line.startswith(FILES):
            digests.update(json.loads(body))
            continue
        if line.startswith(FAILED):
            reason, where = json.loads(body)
            failures += [(point, reason) for point in where]
            continue
        if line.startswith(WITHDRAWN):
            latest_first = reversed(range(len(points)))
            places = (i for i in latest_first if _encoded(points[i], values[i]) == body)
            if (place := next(places, None)) is not None:
                del points[place], values[place]
            continue
        layout, _, encoded = body.partition(b" ")
        (n, dim), shape, kind = json.loads(layout)
        numbers = base64.b64decode(encoded)
        points.append(np.frombuffer(numbers, "<f8", n * dim).reshape(n, dim))
        values.append(np.frombuffer(numbers, kind, offset=8 * n * dim).reshape(shape))
    runs = (np.concatenate(points), np.concatenate(values)) if points else None
    if not failures:
        return runs, None, digests
    where, reasons = zip(*reversed(failures), strict=True)
    return runs, (np.array(where, float), np.array(reasons, object)), digests
