"""A folder for each run, from its making to what is kept of it."""

import os
import shutil
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from riesz.cli.external.archive import Archive
from riesz.cli.external.guard import Guard, SharedFileChanged
from riesz.cli.external.layout import KEPT, SCRATCH_PREFIX, Layout, Link
from riesz.cli.external.mirror import Mirror, Traces, remove
from riesz.cli.external.processes import STDERR, STDOUT

# A disk that cannot take this many more bytes, a few blocks, counts as full.
PROBE_BYTES = 2**14


class Folder:
    """Where one run at a time works: in `path`, with its logs and temporary files in `logs`."""

    def __init__(self, mirror: Mirror, home: Path, logs: Path) -> None:
        self.mirror, self.path, self.logs = mirror, mirror.place_of(home), logs
        self.temporary = logs / "tmp"
        temporary = dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(self.temporary))
        self.environment = {**os.environ, **temporary, "PWD": str(self.path)}

    def prepare(self) -> None:
        """Make it ready for a run."""
        self.temporary.mkdir(parents=True, exist_ok=True)
        self.mirror.build()

    def own(self, path: Path) -> Path:
        """Return the place of a file that only this run may see, in a folder that exists."""
        place = self.path / path
        if place.is_symlink() or not place.parent.resolve().is_relative_to(
            self.mirror.root.resolve()
        ):
            raise SharedFileChanged(
                f"needs its own {path}, but the runs share that place. Pass --copy {path.parent}, "
                "and no --share that holds it"
            )
        place.parent.mkdir(parents=True, exist_ok=True)
        return place


class Folders:
    """Hands out folders that all start alike. Its methods may be called from several threads.

    They lie in the working folder, whose disk the program is known to suit, unless that is
    read-only. Logs and temporary files lie in the system's temporary folder.
    """

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        writable = os.access(layout.home, os.W_OK)
        self._logs = Path(tempfile.mkdtemp(prefix=SCRATCH_PREFIX))
        parent = layout.home if writable else self._logs
        try:
            self._work = Path(tempfile.mkdtemp(prefix=SCRATCH_PREFIX, dir=parent))
            #: The folders to remove at the end.
            self.scratch = self._logs, self._work
            self._guard = Guard(layout, self._work)
        except OSError:
            shutil.rmtree(self._logs)
            raise
        elsewhere = self._logs.with_name(self._logs.name.lstrip("."))
        # Other users can look into the system's temporary folder.
        self.archive = Archive(Path(KEPT)) if writable else Archive(elsewhere, 0o700)
        self._made: list[Folder] = []
        self._free: list[Folder] = []
        self._lock = threading.Lock()

    def take(self) -> Folder:
        """Return a folder that no other run is using."""
        with self._lock:
            if self._free:
                return self._free.pop()
            name = str(len(self._made) + 1)
            mirror = Mirror(self._work / name, self._layout.tree)
            self._made.append(Folder(mirror, self._layout.home, self._logs / name))
            return self._made[-1]

    def inspect(self, folder: Folder) -> Traces:
        """Return what a run did. Fail it if a disk is full, or something shared has changed."""
        # Few programs notice that their own files were cut short.
        for place in self.scratch:
            with tempfile.TemporaryFile(dir=place) as probe:
                probe.write(bytes(PROBE_BYTES))
        traces = folder.mirror.traces()
        # A link may have been written through before it was removed.
        self._guard.check(entry for entry in traces.damaged.values() if isinstance(entry, Link))
        if (sources := self._guard.search(folder.mirror)) is not None:
            traces.read |= {source: source for source in sources}
            traces.checked = True
        return traces

    def inspect_all(self) -> None:
        """Search for changes to what is shared, since the last runs may not have been checked."""
        self._guard.search_all(folder.mirror for folder in self._made)

    def release(self, folder: Folder, traces: Traces, command: str) -> None:
        """Save the files of a run that succeeded, and free its folder for the next."""
        self.archive.save(traces.written, folder.path, command)
        with suppress(OSError):  # A folder that cannot be cleared is not used again.
            folder.mirror.restore(traces)
            for path in list(folder.temporary.iterdir()):
                remove(path)
            # Truncating a file that has just been written makes ext4 wait for the disk.
            for name in (STDOUT, STDERR):
                (folder.logs / name).unlink()
            self._free.append(folder)

    def keep(self, folder: Folder, command: str) -> Path:
        """Move the folder of a failed run to where it will stay, with its logs."""
        self._guard.note_links(folder.mirror)
        kept = self.archive.new_folder("failed", command)
        folder.mirror.link_unchanged_copies()
        # With --share, the run may have worked in the user's own folder.
        if folder.path.is_dir() and folder.path.resolve() != self._layout.home:
            for path in list(folder.path.iterdir()):
                path.rename(kept / path.name)
        for name in (STDOUT, STDERR, folder.temporary.name):
            with suppress(OSError):
                if (log := folder.logs / name).is_file() or any(log.iterdir()):
                    shutil.move(log, kept / f"riesz-{name}")
        return kept
