"""A learned kernel that is given back reads the features that it was learned on."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import clone

import riesz
from riesz import InputError, SpectralRegressor
from tests.regression.tables import rms


def table(count, seed, shares=(0.6, 0.3, 0.1), days=8):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "a": rng.random(count),
            "day": pd.Timestamp("2024-01-01")
            + pd.to_timedelta(rng.integers(days, size=count), "D"),
            "town": rng.choice(["Ely", "York", "Bath"], count, p=shares),
            "b": rng.random(count),
        }
    )
    effect = frame.town.map({"Ely": 0, "York": 0, "Bath": 2}).to_numpy(float)
    return frame, frame.a + np.sin(5 * frame.b) + effect + rng.normal(0, 0.02, count)


FRAME, Y = table(80, 0)
NEW, TRUTH = table(100, 1)


@pytest.fixture(scope="module")
def model():
    return SpectralRegressor(regularization="evidence").fit(FRAME, Y)


def refit(model, X, y):
    return clone(SpectralRegressor(model.kernel_, regularization=model.regularization_)).fit(X, y)


def test_the_same_rows_give_the_same_fit(model):
    np.testing.assert_allclose(refit(model, FRAME, Y).predict(NEW), model.predict(NEW), atol=1e-5)


def test_other_counts_a_new_cycle_and_a_new_column_do_no_harm(model, tmp_path):
    longer, y = table(240, 2, shares=(0.2, 0.3, 0.5), days=30)
    longer.insert(0, "extra", np.arange(240) % 7)
    model.save(tmp_path / "model.riesz")
    again = refit(riesz.load(tmp_path / "model.riesz"), longer, y)
    assert rms(again.predict(NEW) - TRUTH) < 1.2 * rms(model.predict(NEW) - TRUTH)


def test_a_frame_may_lack_the_blanks_and_labels_that_the_kernel_knows():
    first = SpectralRegressor().fit(FRAME.assign(a=FRAME.a.mask(FRAME.index == 3)), Y)
    again = refit(first, *table(160, 2, shares=(0.5, 0, 0.5)))
    known = NEW.town != "York"
    assert rms(again.predict(NEW[known]) - TRUTH[known]) < 0.05


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (FRAME.assign(a=FRAME.a.mask(FRAME.index == 3)), "without blanks in 'a'"),
        (FRAME.assign(town=FRAME.town.mask(FRAME.index == 3, "Hull")), "label 'Hull'"),
        (FRAME.assign(town=1.0), "labels in 'town', where X has numbers"),
        (FRAME.iloc[:, ::-1], "in that order"),
        (FRAME[["a", "b"]].to_numpy(), "6 features, where X gives 2"),
    ],
)
def test_a_feature_that_the_kernel_cannot_read_is_refused(model, rows, message):
    with pytest.raises(InputError, match=message):
        refit(model, rows, Y)


def test_the_kernel_of_an_array_is_refused_for_a_frame_with_blanks():
    first = SpectralRegressor().fit(FRAME[["a", "b"]].to_numpy(), Y)
    with pytest.raises(InputError, match="2 features, where X gives 3"):
        refit(first, FRAME[["a", "b"]].assign(a=FRAME.a.mask(FRAME.index == 3)), Y)


def test_the_kernel_of_an_old_file_knows_its_columns():
    old = riesz.load(Path(__file__).with_name("format-1.riesz"))
    with pytest.raises(InputError, match="learned on the columns"):
        refit(old, FRAME, Y)
