"""What is kept of the runs: the files that they wrote, and the whole folder of one that failed."""

import itertools
import os
import shutil
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

# A run keeps this many bytes of files whose names an earlier run used, which is ample for lines
# added to a log. Keeping all would fill a disk on which the program would overwrite them.
REWRITTEN_BYTES = 2**20
INDEX = "commands.txt"


class Archive:
    """A numbered folder for each run that leaves something. Any thread may call its methods."""

    def __init__(self, path: Path, mode: int = 0o777) -> None:
        self.path, self._mode = path, mode
        #: How many runs that succeeded have files here.
        self.saved = 0
        #: The names of files that were not kept for every run that wrote them.
        self.dropped: set[Path] = set()
        self._names: set[Path] = set()
        self._numbers, self._lock = itertools.count(1), threading.Lock()

    def new_folder(self, kind: str, command: str) -> Path:
        """Make a folder for a run, and list it with the run's command."""
        with self._lock:
            self.path.mkdir(self._mode, exist_ok=True)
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
            files = self._wanted(files)
            self.saved += bool(files)
        if not files:
            return
        folder = self.new_folder("run", command)
        for file, name in files.items():
            place = folder.joinpath(*("parent" if p == os.pardir else p for p in name.parts))
            place.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(file, place)

    def _wanted(self, files: dict[Path, Path]) -> dict[Path, Path]:
        """Choose every file with a new name, and the smallest of the others."""
        wanted, room = {}, REWRITTEN_BYTES
        for size, file, name in sorted((f.stat().st_size, f, name) for f, name in files.items()):
            if name in self._names and (room := room - size) < 0:
                self.dropped.add(name)
            else:
                wanted[file] = name
        self._names.update(files.values())
        return wanted


def _files(paths: Iterable[Path]) -> Iterator[Path]:
    """Yield the regular files at or under these paths, except Python's cache."""
    for path in paths:
        if path.is_symlink() or "__pycache__" in path.parts[-2:]:
            continue
        if path.is_file():
            yield path
        elif path.is_dir():
            yield from _files(path.iterdir())
