import io
import json
import zipfile
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import riesz
from riesz import InputError, kernels
from riesz.files import archive as archives
from riesz.regression.storage import build_part
from riesz.regression.vocabulary import take_apart

read_archive = partial(archives.read_archive, build=build_part)
write_archive = partial(archives.write_archive, take_apart=take_apart)
TREE = {"kernel": 2 * kernels.Matern(0.7, [1, 2]), "values": np.arange(40.0)}
LEAVES = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
TREES = st.recursive(
    LEAVES, lambda tree: st.lists(tree) | st.tuples(tree, tree) | st.dictionaries(LEAVES, tree)
)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("archives") / "a.riesz"


def write_by_hand(path, tree, version=1, **members):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("contents.json", json.dumps({"riesz_format": version, "tree": tree}))
        for name, data in members.items():
            archive.writestr(f"{name}.npy", data)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(tree=TREES)
def test_plain_trees_come_back_equal(path, tree):
    write_archive(path, tree)
    assert read_archive(path) == tree


@pytest.mark.parametrize(
    "array",
    [np.eye(3, dtype="f4").T, np.zeros((0, 2)), np.array(["a", "é"]), np.array([["a", 1]], object)],
)
def test_arrays_keep_their_shape_and_type(path, array):
    write_archive(path, array)
    np.testing.assert_array_equal(read_archive(path), array, strict=True)


@settings(max_examples=100, deadline=None, derandomize=True)
@given(place=st.floats(0, 1, exclude_max=True), flip=st.integers(1, 255), cut=st.booleans())
def test_damage_is_refused_unless_it_changes_nothing(path, place, flip, cut):
    write_archive(path, TREE)
    data = bytearray(path.read_bytes())
    at = int(place * len(data))
    data[at] ^= flip
    path.write_bytes(data[:at] if cut else data)
    try:
        tree = read_archive(path)
    except InputError:
        return
    assert not cut
    assert tree["kernel"] == TREE["kernel"]
    np.testing.assert_array_equal(tree["values"], TREE["values"])


KEYS = st.sampled_from(
    ["tuple", "dict", "array", "objects", "sparse", "shape", "class", "part", "fields"]
)
FOREIGN = st.recursive(
    st.integers(-1, 2) | st.sampled_from([None, 0.5, "Matern", "Numbers", "nu"]),
    lambda tree: st.lists(tree, max_size=3) | st.dictionaries(KEYS, tree, max_size=2),
)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(tree=FOREIGN, version=st.just(1) | FOREIGN, member=st.binary(max_size=20))
def test_a_foreign_zip_is_no_model(path, tree, version, member):
    write_by_hand(path, tree, version, **{"0": b"\x93NUMPY\x01\x00" + member})
    with pytest.raises(InputError):
        riesz.load(path)


def test_other_files_are_named(path):
    path.write_text("x,y\n1,2\n")
    with pytest.raises(InputError, match="not a whole riesz archive"):
        read_archive(path)
    with pytest.raises(InputError, match="No such file"):
        read_archive(path.with_name("absent"))
    write_by_hand(path, None, version=99)
    with pytest.raises(InputError, match=r"format 99.*Upgrade"):
        read_archive(path)


@pytest.mark.parametrize(
    "tree",
    [
        {"class": "Fraction", "fields": {}},
        {"class": "as_filter", "fields": {"value": "nu"}},
        {"array": "pickled"},
    ],
)
def test_only_data_and_the_named_parts_are_built(path, tree):
    pickled = io.BytesIO()
    np.save(pickled, np.array([None]))
    write_by_hand(path, tree, pickled=pickled.getvalue())
    with pytest.raises(InputError, match=r"Fraction|as_filter|allow_pickle"):
        read_archive(path)
