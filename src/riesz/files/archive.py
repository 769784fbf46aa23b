"""Versioned archives of arrays and JSON. Reading one never unpickles or runs anything stored in it.

An archive is a zip file. `contents.json` holds a tree in which each array is a reference to a
`.npy` member, and each dataclass is its bare name and its fields, so it may move between modules.
"""

import inspect
import io
import json
import zipfile
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from riesz.errors import InputError
from riesz.files.atomic import PathLike, as_path, replacing

# Format 2 added the readout of a regressor. A file of format 1 has none, and needs none.
# Format 3 added how each column is read, and the columns that a kernel was learned on.
FORMAT = 3
CONTENTS = "contents.json"

# Gives the class that goes by a name, or None. No other class is ever stored or built.
Lookup: TypeAlias = Callable[[str], Any]


def write_archive(path: PathLike, tree: Any, lookup: Lookup) -> None:
    """Store nested lists, tuples, dicts, numbers, text, arrays and the classes of `lookup`.

    Such a class must keep each argument of its constructor as an attribute, as a dataclass does.
    A frozen distribution of `scipy.stats` is stored as its name and parameters.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_archive(f"{folder}/a.riesz", {"x": (np.arange(3), "text")}, {}.get)
    ...     read_archive(f"{folder}/a.riesz", {}.get)
    {'x': (array([0, 1, 2]), 'text')}
    """
    arrays: list[np.ndarray] = []
    contents = json.dumps({"riesz_format": FORMAT, "tree": _flatten(tree, arrays, lookup)})
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        # A ZipInfo carries no clock time, so equal trees give equal bytes.
        archive.writestr(zipfile.ZipInfo(CONTENTS), contents)
        for number, array in enumerate(arrays):
            with archive.open(zipfile.ZipInfo(f"{number}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def read_archive(path: PathLike, lookup: Lookup) -> Any:
    """Return the tree that `write_archive` stored."""
    source = as_path(path)
    try:
        stream = source.open("rb")
    except OSError as error:
        raise InputError(f"Cannot read {source}: {error.strerror}. Check the path.") from None
    with stream:
        try:
            with zipfile.ZipFile(stream) as archive:
                contents = json.loads(archive.read(CONTENTS))
                version = contents["riesz_format"]
                if version <= FORMAT:
                    return _rebuild(contents["tree"], archive, lookup)
        except Exception as error:  # Damage shows as any error at all, from zip to a constructor.
            raise InputError(
                f"{source} is not a whole riesz archive: it is cut short, damaged or another kind "
                f"of file ({error}). Copy it again, or save the model again."
            ) from error
    raise InputError(
        f"{source} has format {version}, and this riesz reads up to {FORMAT}. Upgrade riesz."
    )


def _flatten(value: Any, arrays: list[np.ndarray], lookup: Lookup) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list):
        return [_flatten(item, arrays, lookup) for item in value]
    if isinstance(value, tuple):
        return {"tuple": _flatten(list(value), arrays, lookup)}
    if isinstance(value, dict):
        return {"dict": [_flatten(list(pair), arrays, lookup) for pair in value.items()]}
    if isinstance(value, np.ndarray) and value.dtype == object:
        return {"objects": _flatten(list(value.flat), arrays, lookup), "shape": value.shape}
    if isinstance(value, np.ndarray):
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if sparse.issparse(value):
        rows = value.tocsr()
        return {
            "sparse": _flatten((rows.data, rows.indices, rows.indptr), arrays, lookup),
            "shape": rows.shape,
        }
    kind = type(value)
    if lookup(kind.__name__) is kind:
        fields = inspect.signature(kind).parameters
        stored = {name: _flatten(getattr(value, name), arrays, lookup) for name in fields}
        return {"class": kind.__name__, "fields": stored}
    family = getattr(value, "dist", None)
    if family is not None and type(family) is type(_scipy_family(getattr(family, "name", ""))):
        return {"law": family.name, "given": _flatten((value.args, value.kwds), arrays, lookup)}
    raise InputError(
        f"Cannot save {value!r:.200}: an archive holds no code, only data and riesz's own kernels "
        "and filters. For a model with parts of your own, use pickle or joblib, which need each "
        "class or function to be defined at the top level of a module."
    )


def _rebuild(node: Any, archive: zipfile.ZipFile, lookup: Lookup) -> Any:
    match node:
        case list():
            return [_rebuild(item, archive, lookup) for item in node]
        case {"tuple": items}:
            return tuple(_rebuild(items, archive, lookup))
        case {"dict": pairs}:
            return dict(_rebuild(pairs, archive, lookup))
        case {"objects": items, "shape": shape}:
            return np.fromiter(_rebuild(items, archive, lookup), dtype=object).reshape(shape)
        case {"sparse": parts, "shape": shape}:
            matrix = sparse.csr_array(_rebuild(parts, archive, lookup), shape=tuple(shape))
            matrix.check_format()
            return matrix
        case {"array": number}:
            # Reading the member to its end is what checks its checksum.
            return np.load(io.BytesIO(archive.read(f"{number}.npy")), allow_pickle=False)
        case {"class": name, "fields": fields} if kind := lookup(name):
            return kind(**{key: _rebuild(item, archive, lookup) for key, item in fields.items()})
        case {"law": name, "given": given} if family := _scipy_family(name):
            args, keywords = _rebuild(given, archive, lookup)
            return family(*args, **keywords)
    if isinstance(node, dict):
        raise ValueError(f"unknown entry {str(node)[:60]}")
    return node


def _scipy_family(name: str) -> Any:
    """The family of distributions that has this name in `scipy.stats`, or None."""
    from scipy import stats

    family = getattr(stats, name, None)
    return family if isinstance(family, stats.rv_continuous | stats.rv_discrete) else None
