import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from riesz import InputError, SpectralRegressor
from riesz.regression.frames.dates import Dates
from riesz.regression.frames.encoding import Encoding
from riesz.regression.frames.numbers import Numbers
from tests.regression.tables import NOISE, rms, shop

FRAME, Y = shop(200)
NEW, TRUTH = shop(200, seed=1, noise=0)
DAYS = pd.date_range("2020-01-01", periods=60, freq="5D")


@pytest.fixture(scope="module")
def model():
    return SpectralRegressor().fit(FRAME, Y)


def learn(name, values, y=None):
    frame = pd.DataFrame({name: values, "x": np.arange(len(values))})
    y = np.zeros(len(frame)) if y is None else y
    return Encoding.learn(frame, y[:, None], np.ones(len(frame)))


def test_categories_dates_and_blanks_all_carry_their_signal(model):
    assert rms(model.predict(NEW) - TRUTH) < 0.5 * NOISE
    assert model.columns_["town"] == "3 categories"
    assert model.columns_["day"] == "dates: elapsed time, day of the week, season"
    assert "identifier" in model.columns_["receipt"]
    assert f"{FRAME.price.isna().sum()} blanks" in model.columns_["price"]
    assert model.feature_names_in_.tolist() == list(FRAME)


def test_new_rows_are_matched_by_name_and_may_come_as_text(model):
    expected = model.predict(NEW)
    rearranged = NEW.iloc[:, :0:-1].assign(extra=1).set_axis(range(200, 0, -1))
    as_text = NEW.astype(str).mask(NEW.isna(), "")
    for rows in (rearranged, as_text, NEW.to_numpy(), NEW.to_numpy().tolist()):
        np.testing.assert_allclose(model.predict(rows), expected)


def test_an_unseen_label_gets_a_middling_prediction_and_a_wider_interval(model):
    rows = NEW.iloc[[0] * 4].assign(town=["Győr", "Pécs", "Szeged", "Eger"])
    found, (low, high) = model.predict(rows), model.predict_interval(rows)
    assert found[0] < found[3] < found[1]
    assert np.argmax(high - low) == 3


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (NEW.drop(columns="town"), "lacks 'town'"),
        (NEW.assign(price="dear"), "'price' holds 'dear' at row 0"),
        (NEW.assign(price=np.inf), "'price' holds 'inf' at row 0"),
        (NEW.assign(day="soon"), "'day' holds 'soon' at row 0"),
        (pd.concat([NEW, NEW.price], axis=1), "two columns named 'price'"),
    ],
)
def test_a_bad_frame_is_named(model, rows, message):
    with pytest.raises(InputError, match=message):
        model.predict(rows)


@pytest.mark.parametrize(
    ("name", "values", "words"),
    [
        ("a", [None] * 9, "left out: it is empty"),
        ("a", [" ", ""] * 9, "left out: it is empty"),
        ("a", [*map(str, range(20)), "?"], "numbers; 1 blank (counting '?')"),
        ("a", pd.array([1, None, 3], dtype="Int64"), "numbers; 1 blank"),
        ("a", [True, None, False] * 3, "3 categories, blank being one"),
        ("a", ["01234", "02134", "10001"] * 3, "3 categories"),
        ("a", ["May", "June"] * 5, "2 categories"),
        ("a", pd.Categorical([1, 2, 3] * 3), "3 categories"),
        ("a", pd.to_timedelta(range(9), "h"), "numbers"),
        ("a", DAYS.strftime("%d/%m/%Y"), "dates read as %d/%m/%Y"),
        ("a", DAYS.strftime("%m/%d/%Y"), "dates read as %m/%d/%Y"),
        ("a", DAYS.date, "dates: elapsed time"),
        ("a", DAYS.to_period("M"), "dates: elapsed time"),
        ("a", pd.date_range("2020", periods=99, freq="h", tz="Europe/Budapest"), "time of day"),
        ("user_id", range(9), "identifier"),
        ("user_id", [1, 2, 3] * 3, "numbers"),
        ("acid", range(9), "numbers"),
    ],
)
def test_columns_are_recognised(name, values, words):
    encoding, features = learn(name, values)
    assert words in encoding.describe()[name]
    assert np.isfinite(features).all()


AMOUNTS = 250.0 * np.arange(-2, 38)
SPELLINGS = {
    "dollars": lambda v: f"${v:,.0f}",
    "accounts": lambda v: f"(£{-v:,.2f})" if v < 0 else f"£{v:,.2f}",
    "percent": lambda v: f"{v:g}%",
    "spaces": lambda v: f"{v:,.0f}".replace(",", " "),
    "euros": lambda v: f"{v:,.2f} €".translate(str.maketrans(",.", ".,")),
    "unit": lambda v: f"{v:g} kg",
    "h:mm:ss": lambda v: "-" * bool(v < 0) + str(datetime.timedelta(seconds=abs(v))),
}


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
def test_numbers_as_people_write_them_are_their_values(spell):
    encoding, features = learn("a", [*map(spell, AMOUNTS), "n/a"])
    np.testing.assert_array_equal(features, learn("a", [*AMOUNTS, np.nan])[1])
    for row, cell in enumerate([spell(AMOUNTS[0]), AMOUNTS[1], spell(AMOUNTS[2])]):
        found = encoding.encode(pd.DataFrame({"a": [cell], "x": row}))
        np.testing.assert_array_equal(found[0], features[row])


@pytest.mark.parametrize("pattern", ["%H:%M", "%I:%M %p", "%H:%M:%S", None])
def test_clock_times_are_seconds_since_midnight(pattern):
    times = pd.date_range("2020", periods=40, freq="35min")
    cells = times.strftime(pattern) if pattern else times.time
    np.testing.assert_array_equal(learn("a", cells)[1][:, 0], 2100 * np.arange(40))


@pytest.mark.parametrize(("trained", "cell"), [("{}", "12%"), ("${}", "€12"), ("{}%", "0.12")])
def test_a_new_cell_in_another_unit_is_refused(trained, cell):
    encoding, _ = learn("a", [trained.format(value) for value in range(9)])
    with pytest.raises(InputError, match="not a finite number"):
        encoding.encode(pd.DataFrame({"a": [cell], "x": 0}))


@pytest.mark.parametrize(
    "pattern",
    [
        "%d.%m.%y",
        "%m/%d/%y",
        "%H:%M %d/%m/%Y",
        "%d %m %Y",
        "%d %b %Y",
        "%d-%b-%y",
        "%A, %B %d, %Y",
        "%Y/%m/%d %H:%M",
    ],
)
def test_dates_as_text_are_those_dates(pattern):
    np.testing.assert_array_equal(learn("a", DAYS.strftime(pattern))[1], learn("a", DAYS)[1])


@pytest.mark.parametrize("pattern", ["%d/%m/%Y", "%m/%d/%Y"])
@pytest.mark.parametrize(("count", "step"), [(36, "MS"), (11, "D")])
def test_a_doubt_about_day_and_month_goes_to_the_even_reading_and_is_told(pattern, count, step):
    days = pd.date_range("2020-03-01", periods=count, freq=step)
    with pytest.warns(UserWarning, match="day or the month first"):
        np.testing.assert_array_equal(learn("a", days.strftime(pattern))[1], learn("a", days)[1])


def test_a_new_date_is_not_guessed_where_the_training_rows_show_no_order():
    encoding, _ = learn("a", DAYS)
    with pytest.raises(InputError, match="not a date"):
        encoding.encode(pd.DataFrame({"a": ["01/02/2020"], "x": 0}))


def test_columns_with_the_fields_of_format_1_read_as_they_did():
    numbers = Numbers(fill=5.0, blanks=1, markers=("12%",))
    assert numbers.encode(pd.Series(["12%", "1.500"])).tolist() == [[5, 1], [1.5, 0]]
    dates = Dates(days=numbers, cycles=(), pattern="%Y/%d/%m", zone=None)
    assert dates.encode(pd.Series(["1970/03/01"])).tolist() == [[2, 0]]


def test_the_means_of_many_labels_do_not_leak_the_target():
    rng = np.random.default_rng(0)
    labels, y = rng.integers(300, size=600), rng.standard_normal(600)
    _, features = learn("a", [f"L{label}" for label in labels], y)
    assert abs(np.corrcoef(features[:, -2], y)[0, 1]) < 0.15  # It is 0.65 with the leak.
    _, features = learn("a", [f"L{label}" for label in labels], labels + y)
    assert np.corrcoef(features[:, -2], labels)[0, 1] > 0.7


def test_a_frame_of_identifiers_alone_is_refused():
    with pytest.raises(InputError, match=r"no usable column.*receipt"):
        SpectralRegressor().fit(FRAME[["receipt"]], Y)


CELLS = st.none() | st.text(max_size=4) | st.integers(-9, 9) | st.floats(-1e9, 1e9) | st.dates()


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(CELLS, min_size=1, max_size=12))
def test_any_column_encodes_to_the_same_finite_features_twice(cells):
    encoding, features = learn("a", pd.Series(cells * 2, dtype=object))
    again = encoding.encode(pd.DataFrame({"a": pd.Series(cells, dtype=object), "x": 0}))
    assert np.isfinite(features).all()
    np.testing.assert_array_equal(again[:, :-1], features[: len(cells), :-1])


def test_a_word_among_dates_is_a_blank():
    text = [*DAYS[:-1].strftime("%Y-%m-%d"), "unknown"]
    encoding, features = learn("day", text)
    np.testing.assert_array_equal(features, learn("day", [*DAYS[:-1], pd.NaT])[1])
    assert "counting 'unknown'" in encoding.describe()["day"]


def test_durations_held_as_objects_are_numbers():
    spans = pd.Series(list(DAYS - DAYS[0]), dtype=object)
    np.testing.assert_array_equal(learn("wait", spans)[1][:, 0], 5 * 86_400 * np.arange(60))


@pytest.mark.parametrize(
    "noon", ["2020-01-01 12:00:00+09:00", "2020-01-01T03:00Z", "2020-01-01 12:00"]
)
def test_a_time_as_text_is_read_on_the_clock_of_the_training_rows(noon):
    hours = pd.date_range("2020-01-01", periods=60, freq="h", tz="Asia/Tokyo")
    encoding, features = learn("time", hours)
    found = encoding.encode(pd.DataFrame({"time": [noon], "x": 12}))
    np.testing.assert_allclose(found[0], features[12])


@pytest.mark.parametrize(("cell", "complaint"), [(1j, "not a finite"), ([1], "several values")])
def test_a_new_cell_that_is_no_real_number_is_refused(model, cell, complaint):
    with pytest.raises(InputError, match=complaint):
        model.predict(NEW[:1].assign(price=[cell]))


def zoned(kind):
    hours = pd.Series(pd.date_range("2024-03-20", periods=99, freq="7h", tz="UTC"))
    if kind == "arrow":
        arrow = pytest.importorskip("pyarrow")
        return hours.astype(pd.ArrowDtype(arrow.timestamp("us", "Europe/Paris")))
    if kind.startswith("dateutil") and pd.__version__ < "3":
        pytest.skip("pandas 2 itself fails on some of dateutil's zones.")
    if kind == "pytz":
        return hours.dt.tz_convert(pytest.importorskip("pytz").timezone("Europe/Paris"))
    return hours.dt.tz_convert(kind)


@pytest.mark.parametrize(
    "kind", ["Europe/Paris", "dateutil/Europe/Paris", "pytz", "arrow", "-03:30"]
)
def test_times_are_on_their_own_clock_whatever_holds_the_zone(kind):
    times = zoned(kind).mask(np.arange(99) == 0)
    clock = pd.Series([time.replace(tzinfo=None) for time in zoned(kind)]).mask(times.isna())
    encoding, features = learn("time", times)
    np.testing.assert_array_equal(features, learn("time", clock)[1])
    for same in (zoned("Asia/Tokyo"), zoned("arrow"), zoned("UTC").astype(str), clock):
        found = encoding.encode(pd.DataFrame({"time": same, "x": range(99)}))
        np.testing.assert_array_equal(found[1:], features[1:])


def test_a_true_number_among_text_keeps_its_value():
    assert learn("a", [1.125, "1,2", 2.375, "3,5"])[1][:, 0].tolist() == [1.125, 1.2, 2.375, 3.5]


def test_one_slip_does_not_change_the_decimal_mark_of_the_rest():
    encoding, _ = learn("a", ["1,200", "3,400", "950"])
    with pytest.raises(InputError, match="'1,20'"):
        encoding.encode(pd.DataFrame({"a": ["1,200", "1,20"], "x": 0}))


def test_new_dates_that_show_another_order_are_read_in_it():
    encoding, _ = learn("a", DAYS.strftime("%d/%m/%Y"))
    with pytest.warns(UserWarning, match="month-first"):
        found = encoding.encode(pd.DataFrame({"a": DAYS.strftime("%m/%d/%Y"), "x": range(60)}))
    np.testing.assert_array_equal(found, learn("a", DAYS)[1])


def test_a_spreadsheets_day_numbers_are_dates():
    encoding, features = learn("a", DAYS)
    with pytest.warns(UserWarning, match="spreadsheet"):
        found = encoding.encode(pd.DataFrame({"a": [43831, 43836], "x": [0, 1]}))
    np.testing.assert_array_equal(found, features[:2])


def test_a_frame_that_needs_pyarrow_says_so():
    class Polars:
        columns = ("a",)

        def to_pandas(self):
            raise ModuleNotFoundError("No module named 'pyarrow'")

    with pytest.raises(InputError, match="pip install pyarrow"):
        SpectralRegressor().fit(Polars(), [1.0])
