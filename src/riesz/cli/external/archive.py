"""What is kept of the runs: the files that they wrote, and the whole folder of one that failed."""

import itertools
import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

# A file of more bytes than this is scratch if an earlier run wrote one of the same name. Keeping
# each would fill a disk on which the program, left to itself, would overwrite it.
LARGE_FILE = 2**20
INDEX = "commands.txt"


class Archive:
    """A numbered folder for each run that leaves something. Any thread may call its methods."""

    def __init__(self, path: Path) -> None:
        self.path = path
        #: How many runs that succeeded have files here.
        self.saved = 0
        #: The large files that were kept for one run only.
        self.dropped: set[Path] = set()
        self._large: set[Path] = set()
        self._numbers, self._lock = itertools.count(1), threading.Lock()

    def new_folder(self, kind: str, command: str) -> Path:
        """Make a folder for a run, and list it with the run's command."""
        with self._lock:
            self.path.mkdir(exist_ok=True)
            while True:
                with suppress(FileExistsError):
                    (folder := self.path / f"{kind}-{next(self._numbers)}").mkdir()
                    break
            with (self.path / INDEX).open("ab") as index:
                index.write(os.fsencode(f"{folder.name}\t{command}\n"))
        return folder

    def save(self, written: Iterable[Path], start: Path, command: str) -> None:
        """Move here the files that a run wrote, under their paths from `start`."""
        files = {file: Path(os.path.relpath(file, start)) for file in _files(written)}
        with self._lock:
            files = {file: name for file, name in files.items() if self._is_wanted(file, name)}
            self.saved += bool(files)
        if not files:
            return
        folder = self.new_folder("run", command)
        for file, name in files.items():
            place = folder.joinpath(*("parent" if p == os.pardir else p for p in name.parts))
            place.parent.mkdir(parents=True, exist_ok=True)
            file.replace(place)

    def _is_wanted(self, file: Path, name: Path) -> bool:
        if file.stat().st_size <= LARGE_FILE:
            return True
        (self.dropped if name in self._large else self._large).add(name)
        return name not in self.dropped


def _files(paths: Iterable[Path]) -> Iterator[Path]:
    """Yield the regular files at or under these paths, except Python's cache."""
    for path in paths:
        if path.is_symlink() or "__pycache__" in path.parts[-2:]:
            continue
        if path.is_file():
            yield path
        elif path.is_dir():
            yield from _files(path.iterdir())
