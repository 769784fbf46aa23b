"""Noticing that a run wrote through a link, to something that other runs can see."""

import os
import stat
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from riesz.cli.external.layout import Layout, Link
from riesz.cli.external.mirror import Mirror, shows_use
from riesz.study.runs.failure import RunFailed

# A search that takes more seconds than this is too slow to follow every run of a quick program.
# The next then waits for this many times as long, which holds its cost to 2%.
QUICK_SEARCH, PAUSE_FACTOR = 0.002, 50


class SharedFileChanged(RunFailed):
    """Runs may have seen one another's files, and so would all later ones."""

    everywhere = True


class Guard:
    """Watches the originals behind a layout's links, from the time that `scratch` was made."""

    def __init__(self, layout: Layout, scratch: Path) -> None:
        self._layout, self._since = layout, _changed_at(scratch.stat())
        self._sees_use = shows_use(scratch)
        self._due: dict[Mirror, float] = {}
        self._followed: set[Link] = set()

    def note_links(self, mirror: Mirror) -> list[Link]:
        """Return the guarded links that a job has followed, and remember them for `search_all`."""
        followed = [link for link in mirror.followed_links() if link.guarded and self._sees_use]
        self._followed.update(followed)
        return followed

    def search(self, mirror: Mirror) -> list[Path] | None:
        """Check the links that a job has followed and return their originals, if that is due."""
        if time.monotonic() < self._due.get(mirror, 0):
            return None
        start = time.thread_time()
        followed = self.note_links(mirror)
        self.check(followed if self._sees_use else self._layout.too_large)
        if (cost := time.thread_time() - start) > QUICK_SEARCH:
            self._due[mirror] = time.monotonic() + PAUSE_FACTOR * cost
        return [link.source for link in followed]

    def search_all(self, mirrors: Iterable[Mirror]) -> None:
        """Check every link that these jobs, or any before them, have followed."""
        for mirror in mirrors:
            self.note_links(mirror)
        self.check(self._followed if self._sees_use else self._layout.too_large)

    def check(self, links: Iterable[Link]) -> None:
        """Raise `SharedFileChanged` if anything behind these links has changed."""
        for link in links:
            if link.guarded and (changed := next(self._changes(link.source), None)):
                self._followed.add(link)  # The run may have removed it.
                name, top = os.path.relpath(changed), os.path.relpath(link.source)
                raise SharedFileChanged(
                    f"may have met another's files: {name} has changed, and runs share it, as it "
                    f"is outside the working folder or too much to copy. Pass --copy {top} to give "
                    f"each run its own, or --share {top} if the change does no harm"
                )

    def _changes(self, path: Path) -> Iterator[Path]:
        """Yield the changed files and folders at or under a path, deepest first."""
        with suppress(OSError):
            path = Path(os.path.realpath(path))
            if path in self._layout.shared or self._layout.is_left_out(path):
                return
            status = path.stat()
            changed = _changed_at(status) > self._since
            if stat.S_ISDIR(status.st_mode):
                with os.scandir(path) as listing:
                    items = list(listing)
                for item in items:
                    recent = _changed_at(item.stat(follow_symlinks=False)) > self._since
                    if item.name == "__pycache__" or (
                        recent and self._layout.is_left_out(Path(item.path))
                    ):
                        # Python's cache is made to be shared, and a checkpoint is riesz's doing.
                        changed &= not recent
                    elif item.is_dir(follow_symlinks=False) or recent:
                        yield from self._changes(Path(item.path))
            if changed and (stat.S_ISDIR(status.st_mode) or stat.S_ISREG(status.st_mode)):
                yield path


def _changed_at(status: os.stat_result) -> int:
    """Return the time of a file's last change. Unlike mtime, a POSIX ctime cannot be set."""
    return status.st_mtime_ns if sys.platform == "win32" else status.st_ctime_ns
