"""What tells one model from another in a checkpoint: a description, and the files it reads."""

import hashlib
import os
import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from riesz.files.atomic import PathLike


@dataclass
class Label:
    """A `checkpoint_label` for a model that is made of files.

    Attributes
    ----------
    text : str
        Stored as any other label is.
    named_files : dict
        The names and paths of files that the model is known to read. `add` takes any others.
    trusted : bool
        Whether recorded runs still hold after one of the files was edited.
    on_resume : callable, optional
        Told the number of recorded runs, and whether the checkpoint knew the model's files.
    """

    text: str
    named_files: dict[str, str] = field(default_factory=dict)
    trusted: bool = False
    on_resume: Callable[[int, bool], None] | None = None

    def __post_init__(self) -> None:
        self._digests: dict[str, str | None] | None = None
        self._unrecorded: dict[str, str | None] = {}
        self._lock = threading.Lock()

    def __str__(self) -> str:
        return self.text

    def edited(self, recorded: dict[str, str | None] | None) -> list[str]:
        """Start from a checkpoint's digests, and return the files that no longer have them."""
        names = self.named_files if recorded is None else recorded
        self._digests = {name: _digest(self.named_files.get(name, name)) for name in names}
        self._unrecorded = {
            name: digest
            for name, digest in self._digests.items()
            if recorded is None or digest != recorded[name]
        }
        return [] if recorded is None else list(self._unrecorded)

    def add(self, name: str, copy: PathLike) -> None:
        """Note that the model has read a file, which held what `copy` does. Any thread may."""
        with self._lock:
            if self._digests is not None and name not in self._digests:
                self._digests[name] = digest = _digest(copy)
                if digest:
                    self._unrecorded[name] = digest

    def take_unrecorded(self) -> dict[str, str | None]:
        """Return the digests that the checkpoint does not have yet."""
        with self._lock:
            digests, self._unrecorded = self._unrecorded, {}
        return digests


def _digest(path: PathLike) -> str | None:
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return None
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
