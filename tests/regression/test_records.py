"""A list of dicts is a table, and one row is encoded as it would be among others."""

import numpy as np
import pandas as pd
import pytest

from riesz import InputError, SpectralClassifier, SpectralRegressor, kernels
from riesz.kernels.warps import AxisWarp
from riesz.regression.frames.encoding import Encoding
from tests.regression.tables import shop, visits, wave

FRAME, Y = shop(60)
FRAME = FRAME.astype({"size": str})
RECORDS = [{k: v for k, v in row.items() if pd.notna(v)} for row in FRAME.to_dict("records")]


@pytest.fixture(scope="module")
def model():
    return SpectralRegressor(kernels.Linear()).fit(RECORDS, Y)


def test_records_give_the_fit_of_their_frame(model):
    framed = SpectralRegressor(kernels.Linear()).fit(FRAME, Y)
    np.testing.assert_array_equal(model.predict_interval(RECORDS), framed.predict_interval(FRAME))
    classifier = SpectralClassifier(kernels.Linear()).fit(RECORDS, Y > 2)
    np.testing.assert_array_equal(classifier.predict(RECORDS), classifier.predict(FRAME))


def test_a_record_alone_may_lack_what_some_lacked_in_the_fit(model):
    assert any("price" not in record for record in RECORDS[:20])
    alone = [model.predict([dict(reversed(record.items()))])[0] for record in RECORDS[:20]]
    np.testing.assert_allclose(alone, model.predict(FRAME[:20]), rtol=1e-12)


def test_a_key_may_name_the_groups():
    frame, y = visits(8)
    errors = [
        SpectralRegressor(kernels.Linear()).fit(X, y, groups="patient").held_out_error_
        for X in (frame, frame.to_dict("records"))
    ]
    assert errors[0] == errors[1]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"town": "Pécs"}], "lacks 'day', 'size'"),
        ([{"town": "Pécs", "day": "2021-05-05", "size": "small", "cost": 2}], "lacks 'price'"),
        ([RECORDS[0], [1, 2]], "list at row 1"),
        ([RECORDS[0] | {"price": np.inf}], "not a finite number"),
        ([RECORDS[0] | {"town": ["a", "b"]}], "several values"),
        (RECORDS[0], "list of dicts"),
    ],
)
def test_bad_records_are_named(model, rows, message):
    with pytest.raises(InputError, match=message):
        model.predict(rows)


def test_a_model_without_names_refuses_records():
    with pytest.raises(InputError, match="without names"):
        SpectralRegressor(kernels.Linear()).fit(*wave(9)).predict([{"a": 1, "b": 2, "c": 3}])


def test_a_kernel_on_dicts_gets_them_as_they_are():
    rows = [{"site": i % 4, "size": i} for i in range(12)]
    kernel = kernels.FromFunction(lambda a, b: a["size"] * b["size"])
    model = SpectralRegressor(kernel).fit(rows, np.arange(12.0), groups="site")
    assert model.predict([{"size": 5}]) == pytest.approx(5, abs=0.01)


def test_one_row_has_the_features_that_it_has_among_others():
    frame, y = shop(120)
    rng = np.random.default_rng(0)
    frame = frame.assign(
        street=[f"S{i}" for i in rng.integers(40, size=120)],
        open=rng.random(120) < 0.5,
        staff=pd.array(rng.choice([1, 2, None], 120), "Int64"),
        code=pd.Categorical(rng.choice([7.0, 8.5, np.nan], 120)),
        tax=[f"{i}%" for i in rng.integers(5, 30, 120)],
        wait=pd.to_timedelta(rng.integers(99, size=120), "s"),
        local=frame.day.dt.tz_localize("Asia/Tokyo"),
        width=rng.random(120).astype("f4"),
    )
    encoding = Encoding.learn(frame, y[:, None], np.ones(120))[0]
    frame.loc[0, "town"], frame.loc[1, "town"], frame.loc[2, "day"] = "PÉCS", "Eger", pd.NaT
    alone = np.vstack([encoding.encode(frame.iloc[[row]]) for row in range(25)])
    np.testing.assert_array_equal(alone, encoding.encode(frame[:25]))


def test_one_row_is_warped_as_it_is_among_others():
    rng = np.random.default_rng(0)
    knots, values = np.sort(rng.standard_normal((2, 3, 6)))
    knots[0, 3:], values[0, 3:] = knots[0, 3], values[0, 3]
    warp, X = AxisWarp(np.arange(3), knots, values), np.r_[2 * rng.normal(size=(50, 3)), knots.T]
    np.testing.assert_allclose(np.vstack([warp(row[None]) for row in X]), warp(X), atol=1e-14)
