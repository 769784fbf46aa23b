"""One job's copy of the working folder, which is put back as it was after each run.

Copies and links are given an access time of zero. Most file systems then update it at the first
use, which tells what a run has read.
"""

import os
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from riesz.cli.external.layout import MOST_COPIES, Alias, Copy, Entry, Link, Tree

# Folders are dated to 2001, so a change shows even within one tick of the file system's clock.
LONG_AGO = 10**9


@dataclass
class Traces:
    """What a run did to its folder. The paths are those in the mirror."""

    #: Files and folders that are new or changed.
    written: list[Path] = field(default_factory=list)
    #: What belongs there, and is changed or gone.
    damaged: dict[str, Entry] = field(default_factory=dict)
    #: Folders whose list of names has changed.
    folders: list[str] = field(default_factory=list)
    #: The originals that it has read, or may have, each with the path of the version it saw.
    read: dict[Path, Path] = field(default_factory=dict)
    #: Whether the originals behind the links were found unchanged, or the search was put off.
    checked: bool = False

    def note_damage(self, path: str, entry: Entry) -> None:
        """Note that something is changed or gone. It may have been read first, as a template is."""
        self.damaged[path] = entry
        if isinstance(entry, Copy):
            self.read[entry.source] = entry.source


class Mirror:
    """A tree, built under `root`."""

    def __init__(self, root: Path, tree: Tree) -> None:
        self.root, self._tree = root, tree
        self._stamps: dict[str, tuple[int, ...]] = {}
        self._links: dict[str, Link] = {}
        # The names in each folder that can change while the folder itself does not.
        self._writable: dict[str, list[str]] = {}

    def place_of(self, original: Path) -> Path:
        """Return the path in the mirror that stands for an absolute path."""
        return self.root.joinpath(*original.parts[1:])

    def build(self) -> None:
        """Make the tree, unless it has been made."""
        if not self._stamps:
            self._make(str(self.root), self._tree)

    def traces(self) -> Traces:
        """Compare the mirror with what was made."""
        traces = Traces()
        self._compare(str(self.root), self._tree, traces)
        return traces

    def followed_links(self) -> Iterator[Link]:
        """Yield the links that any run is known to have followed."""
        for path, link in self._links.items():
            with suppress(OSError):
                if os.lstat(path).st_atime_ns:
                    yield link

    def restore(self, traces: Traces) -> None:
        """Undo what a run did."""
        for written in traces.written:
            remove(written)
        for path, entry in traces.damaged.items():
            self._make(path, entry)
        for folder in traces.folders:
            self._seal(folder)

    def link_unchanged_copies(self) -> None:
        """Free the room that the copies take, in a mirror that is only kept to be looked at."""
        for name, stamp in self._stamps.items():
            with suppress(OSError):
                if stat.S_ISREG((status := os.lstat(name)).st_mode) and _stamp(status) == stamp:
                    link = self.root / ".link"
                    link.symlink_to(Path(self.root.anchor, os.path.relpath(name, self.root)))
                    link.replace(name)

    def _make(self, path: str, entry: Entry) -> None:
        if isinstance(entry, dict):
            os.mkdir(path)
            for name, child in entry.items():
                with suppress(FileNotFoundError):  # The original has been deleted since.
                    self._make(path + os.sep + name, child)
            self._writable[path] = [
                name for name, child in entry.items() if isinstance(child, dict | Copy)
            ]
            self._seal(path)
            return
        if isinstance(entry, Copy):
            shutil.copy2(entry.source, path)
            os.utime(path, ns=(0, os.stat(path).st_mtime_ns))
        elif isinstance(entry, Alias):
            _link(os.path.relpath(self.place_of(entry.source), os.path.dirname(path)), path)
        else:
            _link(str(entry.source), path)
            self._links[path] = entry
        self._stamps[path] = _stamp(os.lstat(path))

    def _seal(self, folder: str) -> None:
        os.utime(folder, (LONG_AGO, LONG_AGO))
        self._stamps[folder] = _stamp(os.lstat(folder))

    def _compare(self, path: str, entry: Entry, traces: Traces) -> None:
        try:
            status = os.lstat(path)
        except FileNotFoundError:
            if path in self._stamps:
                traces.note_damage(path, entry)
            return
        unchanged = _stamp(status) == self._stamps.get(path)
        if isinstance(entry, dict) and stat.S_ISDIR(status.st_mode):
            for name in self._writable[path] if unchanged else self._list(path, entry, traces):
                self._compare(path + os.sep + name, entry[name], traces)
        elif not unchanged:
            traces.written.append(Path(path))
            traces.note_damage(path, entry)
        elif status.st_atime_ns and isinstance(entry, Copy):
            traces.read[entry.source] = Path(path)

    def _list(self, folder: str, tree: Tree, traces: Traces) -> set[str]:
        """Note the new names in a changed folder, and return the old ones that need a look."""
        traces.folders.append(folder)
        with os.scandir(folder) as listing:
            is_link = {item.name: item.is_symlink() for item in listing}
        traces.written += [Path(folder, name) for name in is_link.keys() - tree.keys()]
        if len(tree) <= MOST_COPIES:
            return set(tree)
        return {name for name in tree if not is_link.get(name)}.union(self._writable[folder])


def shows_use(folder: Path) -> bool:
    """Whether the file system of this folder records that a link was followed."""
    if sys.platform == "win32":
        return False
    _link(".", probe := str(folder / "probe"))
    os.stat(probe)
    return os.lstat(probe).st_atime_ns != 0


def remove(path: Path) -> None:
    """Remove a file, a link or a whole folder, if it is there."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _link(target: str, path: str) -> None:
    """Make a link that shows when it has been followed, where the system can."""
    if sys.platform == "win32":
        import _winapi

        # Symbolic links need a privilege there, and these two kinds do not.
        source = os.path.abspath(os.path.join(os.path.dirname(path), target))
        with suppress(PermissionError):  # Such as the system's own files, at the root of a drive.
            (_winapi.CreateJunction if os.path.isdir(source) else os.link)(source, path)
    else:
        os.symlink(target, path)
        os.utime(path, ns=(0, 0), follow_symlinks=False)


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns
