import dataclasses
import inspect
import json
import re
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn.exceptions import NotFittedError

import riesz
from riesz import InputError, SpectralClassifier, SpectralRegressor, filters, kernels
from riesz.files.archive import write_archive
from riesz.regression import former_names
from riesz.regression.vocabulary import PARTS, take_apart
from tests.regression.tables import shop, wave

X, Y = wave(60)


def reloaded(model, folder, **options):
    model.save(folder / "model.riesz", **options)
    return riesz.load(folder / "model.riesz")


@pytest.mark.parametrize(
    ("options", "rows"),
    [
        ({}, shop(60)[0]),
        (
            {
                "kernel": 2 * kernels.Matern(1.2, [1, 2, 3]) * kernels.Polynomial()
                + kernels.Linear()
            },
            X,
        ),
        ({"kernel": kernels.Spline(2), "regularization": [1e-3, 1e-2]}, X),
        (
            {
                "kernel": kernels.Korobov(2),
                "filter": filters.Nu(),
                "regularization": riesz.Steps(5),
            },
            X,
        ),
        ({"kernel": kernels.Gaussian(), "solver": "iterative"}, X),
        ({"kernel": kernels.Gaussian(), "solver": "local"}, X),
        ({"kernel": kernels.Linear()}, sparse.csr_array(X)),
        ({"kernel": kernels.Linear()}, sparse.random_array((60, 500), density=0.1, rng=0)),
        ({"kernel": "precomputed"}, kernels.Gaussian()(X)),
    ],
)
def test_a_loaded_regressor_is_the_saved_one(options, rows, tmp_path):
    model = SpectralRegressor(**options).fit(rows, Y)
    loaded = reloaded(model, tmp_path)
    np.testing.assert_array_equal(loaded.predict(rows), model.predict(rows))
    np.testing.assert_array_equal(loaded.predict_interval(rows), model.predict_interval(rows))
    assert loaded.get_params() == model.get_params()
    assert loaded.columns_ == model.columns_


def test_a_loaded_classifier_keeps_its_labels_and_notes(tmp_path):
    labels = np.where(Y > 0, "üres", "teli").astype(object)
    model = SpectralClassifier(kernels.Matern()).fit(X, labels)
    loaded = reloaded(reloaded(model, tmp_path, notes={"target": "state"}), tmp_path)
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert loaded.notes_ == {"target": "state"}


def test_what_belongs_to_this_process_is_not_saved(tmp_path):
    model = SpectralRegressor(kernels.Matern(), random_state=np.random.default_rng(0)).fit(X, Y)
    with ThreadPoolExecutor() as pool:
        loaded = reloaded(model.set_params(executor=pool), tmp_path)
    assert (loaded.executor, loaded.random_state) == (None, None)


def test_a_model_that_cannot_be_saved_leaves_the_old_file(tmp_path):
    path = tmp_path / "model.riesz"
    path.write_text("old")
    with pytest.raises(NotFittedError):
        SpectralRegressor().save(path)
    with pytest.raises(InputError, match="pickle"):
        SpectralRegressor(kernels.Warped(kernels.Matern(), np.tanh)).fit(X, Y).save(path)
    assert path.read_text() == "old"


def test_an_archive_of_something_else_is_refused(tmp_path):
    tree = {"task": "clustering", "options": {}, "fitted": {}}
    write_archive(tmp_path / "other.riesz", tree, take_apart)
    with pytest.raises(InputError, match="holds no model"):
        riesz.load(tmp_path / "other.riesz")


def test_a_file_of_format_1_still_predicts_what_it_did():
    """The file is the default fit to `shop(40)`. Never remake it: users' files are not remade."""
    model = riesz.load(Path(__file__).with_name("format-1.riesz"))
    rows = pd.DataFrame(model.notes_["rows"])
    np.testing.assert_allclose(model.predict(rows), model.notes_["predictions"], rtol=1e-7)
    np.testing.assert_allclose(model.predict_interval(rows), model.notes_["interval"], rtol=1e-6)


def test_a_file_of_format_2_keeps_its_warp_trees_and_trend():
    model = riesz.load(Path(__file__).with_name("format-2.riesz"))
    rows, readout = model.notes_["rows"], model.readout_
    assert all((readout.warp.rate, readout.forest, readout.trend))
    np.testing.assert_allclose(model.predict(rows), model.notes_["predictions"], rtol=1e-7)
    np.testing.assert_allclose(model.predict_interval(rows), model.notes_["interval"], rtol=1e-6)


def answers(model, rows):
    if isinstance(model, SpectralClassifier):
        return model.predict_proba(rows)
    return [model.predict(rows), *model.predict_interval(rows)]


@pytest.mark.parametrize("name", ["format-2-patches.riesz", "format-2-classes.riesz"])
def test_the_other_parts_of_format_2_answer_as_they_did(name, tmp_path):
    """Release 0.2.0 wrote these. Between them the files hold every part that it could store."""
    model = riesz.load(Path(__file__).with_name(name))
    for each in (model, reloaded(model, tmp_path)):
        found = answers(each, model.notes_["rows"])
        np.testing.assert_allclose(found, model.notes_["answers"], rtol=1e-7)


def stored_text(path):
    with zipfile.ZipFile(path) as archive:
        return archive.read("contents.json").decode()


def test_every_former_name_is_in_one_of_the_old_files():
    texts = map(stored_text, Path(__file__).parent.glob("format-[12]*.riesz"))
    assert set(re.findall(r'"class": "(\w+)"', "".join(texts))) == set(former_names.PARTS)


@pytest.mark.parametrize("name", ["format-1", "format-2", "format-2-patches", "format-2-classes"])
def test_a_new_file_names_no_class(name, tmp_path):
    riesz.load(Path(__file__).with_name(f"{name}.riesz")).save(tmp_path / "new.riesz")
    text = stored_text(tmp_path / "new.riesz")
    classes = {part.kind.__name__ for part in PARTS.values()} | set(former_names.TASKS)
    assert json.loads(text)["riesz_format"] == 3
    assert not set(re.findall(r"\w+", text)) & (classes | set(former_names.ATTRIBUTES))


@pytest.mark.parametrize("name", PARTS)
def test_every_argument_of_a_part_is_stored(name):
    kind, fields = PARTS[name]
    assert sorted(fields.values()) == sorted(inspect.signature(kind).parameters)


def test_every_kernel_and_filter_without_code_can_be_stored():
    exported = {getattr(module, name) for module in (kernels, filters) for name in module.__all__}
    missing = set(filter(dataclasses.is_dataclass, exported)) - {p.kind for p in PARTS.values()}
    assert missing == {kernels.FromFunction, kernels.Stein}


def test_a_subclass_is_not_saved_as_the_kernel_whose_name_it_shares(tmp_path):
    own = type("Matern", (kernels.Matern,), {})()
    with pytest.raises(InputError, match="pickle"):
        SpectralRegressor(own).fit(X, Y).save(tmp_path / "model.riesz")


@pytest.mark.parametrize(
    "over",
    [
        riesz.Uniform([0, 0], [1, 2]),
        riesz.Box([0, 0], [1, 2]),
        riesz.Normal([0, 1], [1, 4]),
        riesz.Normal([0, 1], [[1, 0.5], [0.5, 2]]),
        [stats.beta(2, b=3), stats.lognorm(0.5)],
        [stats.gamma(2, scale=0.5), stats.norm(0, 2)],
    ],
    ids=["uniform", "box", "normal", "correlated", "beta", "gamma"],
)
def test_a_model_with_a_series_kernel_is_saved(over, tmp_path):
    X = np.random.default_rng(0).uniform(0.1, 0.9, (30, 2))
    model = riesz.SpectralRegressor(riesz.kernels.Series([1, 0.5, 0.1], over)).fit(X, X.prod(1))
    model.save(tmp_path / "series.riesz")
    loaded = riesz.load(tmp_path / "series.riesz")
    np.testing.assert_allclose(loaded.predict(X / 2), model.predict(X / 2), rtol=1e-12)
