"""Writing a file whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from riesz.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]


def as_path(path: PathLike, name: str = "path") -> Path:
    """Return a path with `~` expanded."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"{name} must be the name of a file, not {path!r}.")
    return Path(os.path.expanduser(path))


def require_writable(path: PathLike) -> Path:
    """Return the path, or say why nothing can be written there. Call it before long work."""
    target = as_path(path)
    folder = target.resolve().parent
    if target.is_dir():
        raise InputError(f"{target} is a folder. Give the name of a file.")
    if not folder.is_dir():
        raise InputError(f"Cannot write {target}: there is no folder {target.parent}. Create it.")
    if not os.access(target if target.exists() else folder, os.W_OK):
        raise InputError(f"Cannot write {target}: permission denied. Choose another place.")
    return target


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Give a draft path to write to, which becomes `path` only if the block succeeds.

    The draft has the same file name, so libraries that go by the suffix work on it.

    Examples
    --------
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     with replacing(f"{folder}/note.txt") as draft:
    ...         _ = draft.write_text("whole")
    ...     Path(folder, "note.txt").read_text()
    'whole'
    """
    named = require_writable(path)
    if named.exists() and not named.is_file():
        yield named  # A pipe or a device such as /dev/stdout is written to, never replaced.
        return
    target = named.resolve()  # Follow a link, so that it stays a link.
    try:
        with tempfile.TemporaryDirectory(prefix=".riesz-", dir=target.parent) as folder:
            draft = Path(folder, named.name)
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {named}: {error.strerror or error}.") from error
