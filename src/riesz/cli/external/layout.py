"""What a run's folder holds: which files are copied for it, and which are only linked.

A link would let a run write to the original, so the working folder is copied as far as is cheap.
The folders above it are rebuilt from links, which keeps a path such as ../mesh working.
"""

import heapq
import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path
from typing import TypeAlias

from riesz.errors import InputError

# Each copy is looked at after every run, which takes a few milliseconds for this many.
MOST_COPIES = 1024
# The bytes that are copied for one job, and for all jobs together: about a second's work.
BYTES_FOR_ONE, BYTES_FOR_ALL = 2**28, 2**30
# riesz's own folders: for work in progress, and for what is kept of the runs.
SCRATCH_PREFIX, KEPT = ".riesz-", "riesz-runs"
# Tools look after these folders, and are built to share them. They are known by their own name,
# or by that of an entry.
_TOOL_FOLDERS, _TOOL_ENTRIES = {".git", ".hg", ".svn", "node_modules"}, {"pyvenv.cfg", "conda-meta"}


@dataclass(frozen=True)
class Copy:
    """A file of which each job has its own copy."""

    source: Path


@dataclass(frozen=True)
class Link:
    """A file or folder that all runs share. If it is `guarded`, they must not change it."""

    source: Path
    guarded: bool = True


@dataclass(frozen=True)
class Alias:
    """One of the user's own links, which must lead to the job's version of `source`."""

    source: Path


Entry: TypeAlias = "Tree | Copy | Link | Alias"
Tree: TypeAlias = dict[str, Entry]


class Layout:
    """The plan of a run's folder, as a `tree` that starts at the root of the file system.

    Paths to `share` are linked and never checked, those to `copy` are copied whatever their size,
    and those to `omit` are left out.
    """

    def __init__(
        self, jobs: int, share: Iterable[Path], copy: Iterable[Path], omit: Iterable[Path]
    ) -> None:
        self.home = Path.cwd()
        # A shell's $PWD may lead there through a link.
        names = (str(self.home), os.environ.get("PWD", ""))
        self.home_names = {n for n in names if os.path.isabs(n) and Path(n).resolve() == self.home}
        self.shared = {path.resolve() for path in share}
        self.omitted = {path.resolve() for path in omit}
        self._copied = [path.resolve() for path in copy]
        for path in self._copied:
            if not path.exists():
                raise InputError(f"--copy: there is no file or folder {path}. Check its name.")
        for path in self.shared:
            if not path.parent.is_dir():
                raise InputError(f"--share: there is no folder {path.parent}. Create it.")
        self._private = [self.home, *self._copied]
        self._needed = {self.home} | {
            folder for path in (*self._private, *self.shared) for folder in path.parents
        }
        self._device = self.home.stat().st_dev
        # The files that may be copied, as (time of change, size, path, the tree that holds them).
        self._files: list[tuple[int, int, Path, Tree]] = []
        # The folders that may be, as (number of entries, path, the tree that holds them).
        self._folders: list[tuple[int, Path, Tree]] = []
        self.tree = self._expand(Path(self.home.anchor))
        self._choose_folders()
        self._choose_files(min(BYTES_FOR_ONE, BYTES_FOR_ALL // jobs))
        entries = [parent[file.name] for _, _, file, parent in self._files]
        entries += [parent[folder.name] for _, folder, parent in self._folders]
        #: The links to what is in the working folder, and would have been copied but for its size.
        self.too_large = [entry for entry in entries if isinstance(entry, Link)]

    def is_shared(self, path: Path) -> bool:
        """Whether the user has said that runs may change this, and not just the whole folder."""
        return _within(path, list(self.shared - {*self.home.parents, self.home}))

    def is_left_out(self, path: Path) -> bool:
        """Whether this is one of riesz's own files or folders."""
        return path.name == KEPT or path.name.startswith(SCRATCH_PREFIX) or path in self.omitted

    def _choose_folders(self) -> None:
        """Open up the folders with the fewest entries first."""
        room = MOST_COPIES
        while self._folders and self._folders[0][0] < room:
            size, folder, parent = heapq.heappop(self._folders)
            parent[folder.name] = self._expand(folder)
            room -= size + 1

    def _choose_files(self, room: int) -> None:
        """Copy the newest files, as those that a program rewrites are, and the smallest first."""
        newest = heapq.nlargest(MOST_COPIES, self._files, key=itemgetter(0))
        for _, size, file, parent in sorted(newest, key=itemgetter(1)):
            if (room := room - size) >= 0:
                parent[file.name] = Copy(file)

    def _expand(self, folder: Path) -> Tree:
        tree: Tree = {}
        # A folder may be closed to listing, and a shared file may not exist yet.
        known = {path.name for path in self._needed | self.shared if path.parent == folder}
        for name in sorted((known | _names(folder)) - {""}):
            path = folder / name
            if path in self.shared:
                tree[name] = Link(path, guarded=False)
            elif path in self._needed:
                tree[name] = self._expand(path)
            elif not self.is_left_out(path):
                tree[name] = Link(path)
                with suppress(OSError):
                    self._consider(path, tree)
        return tree

    def _consider(self, path: Path, parent: Tree) -> None:
        """Put something better in place of a guarded link, or queue it for that."""
        status = path.lstat()
        is_folder = stat.S_ISDIR(status.st_mode)
        if path.name in _TOOL_FOLDERS:
            parent[path.name] = Link(path, guarded=False)
        elif stat.S_ISLNK(status.st_mode):
            if _within(target := Path(os.path.realpath(path)), self._private):
                parent[path.name] = Alias(target)
        elif not (is_folder or stat.S_ISREG(status.st_mode)) or not os.access(path, os.R_OK):
            return
        elif _within(path, self._copied):
            parent[path.name] = self._expand(path) if is_folder else Copy(path)
        elif not _within(path, [self.home]) or (is_folder and status.st_dev != self._device):
            return  # What is mounted in the working folder may be /proc, or a whole archive.
        elif not is_folder:
            self._files.append((status.st_mtime_ns, status.st_size, path, parent))
        elif (names := _names(path)) & _TOOL_ENTRIES:
            parent[path.name] = Link(path, guarded=False)
        else:
            heapq.heappush(self._folders, (len(names), path, parent))


def _names(folder: Path) -> set[str]:
    try:
        return set(os.listdir(folder))
    except OSError:
        return set()


def _within(path: Path, folders: list[Path]) -> bool:
    return any(path.parts[: len(folder.parts)] == folder.parts for folder in folders)
