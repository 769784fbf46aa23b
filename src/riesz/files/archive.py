"""Versioned archives of arrays and JSON. Reading one never unpickles or runs anything stored in it.

An archive is a zip file. `contents.json` holds a tree in which each array is a reference to a
`.npy` member, and each part is a name and some fields. The caller says what the parts are.
"""

import io
import json
import zipfile
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from riesz.errors import InputError
from riesz.files.atomic import PathLike, as_path, replacing

# Format 2 added the readout of a regressor. A file of format 1 has none, and needs none.
# Format 3 names parts for what they are and not by their classes. It added how each column is read,
# and the columns that a kernel was learned on.
FORMAT = 3
CONTENTS = "contents.json"

# Gives the name and the fields of a part, or None for a value that is none.
TakeApart: TypeAlias = Callable[[Any], tuple[str, dict[str, Any]] | None]
# Makes a part from the file's format, a name and fields, or raises. Nothing else is ever built.
Build: TypeAlias = Callable[[int, str, dict[str, Any]], Any]


def write_archive(path: PathLike, tree: Any, take_apart: TakeApart) -> None:
    """Store nested lists, tuples, dicts, numbers, text, arrays and parts.

    A frozen distribution of `scipy.stats` is stored as its name and parameters.

    Examples
    --------
    >>> import tempfile
    >>> tree = {"x": (np.arange(3), 1j)}
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_archive(f"{folder}/a.riesz", tree, lambda z: ("imaginary", {"size": z.imag}))
    ...     read_archive(f"{folder}/a.riesz", lambda version, name, fields: 1j * fields["size"])
    {'x': (array([0, 1, 2]), 1j)}
    """
    arrays: list[np.ndarray] = []
    contents = json.dumps({"riesz_format": FORMAT, "tree": _flatten(tree, arrays, take_apart)})
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        # A ZipInfo carries no clock time, so equal trees give equal bytes.
        archive.writestr(zipfile.ZipInfo(CONTENTS), contents)
        for number, array in enumerate(arrays):
            with archive.open(zipfile.ZipInfo(f"{number}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def read_archive(path: PathLike, build: Build) -> Any:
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
                    return _rebuild(contents["tree"], archive, partial(build, version))
        except Exception as error:  # Damage shows as any error at all, from zip to a constructor.
            raise InputError(
                f"{source} is not a whole riesz archive: it is cut short, damaged or another kind "
                f"of file ({error}). Copy it again, or save the model again."
            ) from error
    raise InputError(
        f"{source} has format {version}, and this riesz reads up to {FORMAT}. Upgrade riesz."
    )


def holds(path: PathLike, key: str) -> bool:
    """Whether this is an archive of a dict with this key. `read_archive` names any fault."""
    try:
        with zipfile.ZipFile(as_path(path)) as archive:
            return key in dict(json.loads(archive.read(CONTENTS))["tree"]["dict"])
    except Exception:
        return False


def _flatten(value: Any, arrays: list[np.ndarray], take_apart: TakeApart) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list):
        return [_flatten(item, arrays, take_apart) for item in value]
    if isinstance(value, tuple):
        return {"tuple": _flatten(list(value), arrays, take_apart)}
    if isinstance(value, dict):
        return {"dict": [_flatten(list(pair), arrays, take_apart) for pair in value.items()]}
    if isinstance(value, np.ndarray) and value.dtype == object:
        return {"objects": _flatten(list(value.flat), arrays, take_apart), "shape": value.shape}
    if isinstance(value, np.ndarray):
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if sparse.issparse(value):
        rows = value.tocsr()
        return {
            "sparse": _flatten((rows.data, rows.indices, rows.indptr), arrays, take_apart),
            "shape": rows.shape,
        }
    if part := take_apart(value):
        name, fields = part
        stored = {key: _flatten(item, arrays, take_apart) for key, item in fields.items()}
        return {"part": name, "fields": stored}
    family = getattr(value, "dist", None)
    if family is not None and type(family) is type(_scipy_family(getattr(family, "name", ""))):
        return {"law": family.name, "given": _flatten((value.args, value.kwds), arrays, take_apart)}
    raise InputError(
        f"Cannot save {value!r:.200}: an archive holds no code, only data and riesz's own kernels "
        "and filters. For a model with parts of your own, use pickle or joblib, which need each "
        "class or function to be defined at the top level of a module."
    )


def _rebuild(node: Any, archive: zipfile.ZipFile, build: Callable[[str, dict], Any]) -> Any:
    match node:
        case list():
            return [_rebuild(item, archive, build) for item in node]
        case {"tuple": items}:
            return tuple(_rebuild(items, archive, build))
        case {"dict": pairs}:
            return dict(_rebuild(pairs, archive, build))
        case {"objects": items, "shape": shape}:
            return np.fromiter(_rebuild(items, archive, build), dtype=object).reshape(shape)
        case {"sparse": parts, "shape": shape}:
            matrix = sparse.csr_array(_rebuild(parts, archive, build), shape=tuple(shape))
            matrix.check_format()
            return matrix
        case {"array": number}:
            # Reading the member to its end is what checks its checksum.
            return np.load(io.BytesIO(archive.read(f"{number}.npy")), allow_pickle=False)
        case {"part": name, "fields": fields} | {"class": name, "fields": fields}:
            return build(
                name, {key: _rebuild(item, archive, build) for key, item in fields.items()}
            )
        case {"law": name, "given": given} if family := _scipy_family(name):
            args, keywords = _rebuild(given, archive, build)
            return family(*args, **keywords)
    if isinstance(node, dict):
        raise ValueError(f"unknown entry {str(node)[:60]}")
    return node


def _scipy_family(name: str) -> Any:
    """The family of distributions that has this name in `scipy.stats`, or None."""
    from scipy import stats

    family = getattr(stats, name, None)
    return family if isinstance(family, stats.rv_continuous | stats.rv_discrete) else None
