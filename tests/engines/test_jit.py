"""Numba's disk cache saves time when it works, and costs nothing else when it does not."""

import errno

import numba
import pytest
from numba.core.caching import IndexDataCacheFile

from riesz.engines.jit import jit


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Compile x + step afresh, as a new process would, from a file that is edited if need be."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    path = tmp_path / "looped.py"

    def load(step):
        source = f"def add(x):\n    return x + {step}\n"
        if not path.exists() or path.read_text() != source:
            path.write_text(source)
        scope = {"__name__": "builtins"}
        exec(compile(source, path, "exec"), scope)
        return jit(scope["add"])

    return load


def hits(function):
    return function.stats.cache_hits.total()


def test_a_full_disk_neither_fails_nor_brings_back_old_code(load, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    assert load(1)(1) == 2
    with monkeypatch.context() as patch:
        patch.setattr(IndexDataCacheFile, "_save_data", full)
        assert load(100)(1) == 101
    assert load(100)(1) == 101


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("kept", [0, 40])
def test_a_file_that_was_cut_short_is_replaced(load, tmp_path, pattern, kept):
    load(1)(1)
    (file,) = (tmp_path / "cache").rglob(pattern)
    file.write_bytes(file.read_bytes()[:kept])
    recompiled, cached = load(1), load(1)
    assert (recompiled(1), hits(recompiled)) == (2, 0)
    assert (cached(1), hits(cached)) == (2, 1)
