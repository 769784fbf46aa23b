"""A model reads its columns in one way, from the command line and from Python."""

import csv
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from riesz import InputError, SpectralRegressor, kernels, load
from riesz.files import write_table
from riesz.files.cells import Percent, Quantity

FIT = "-t y -o model.riesz --holdout 0"
STEPS = np.arange(1, 25)
DAYS = pd.date_range("2024-01-05", periods=24, freq="4D")


def save(name, sep=",", **columns):
    frame = pd.DataFrame({key: pd.Series(cells, dtype=object) for key, cells in columns.items()})
    if name.endswith(".xlsx"):
        write_table(frame, name)
    else:
        frame.to_csv(name, sep=sep, index=False)


def predicted(riesz, name, model="model.riesz"):
    return np.array(riesz(f"predict {model} {name} --json").data["y_predicted"])


def in_pandas(name):
    return (pd.read_excel if name.endswith(".xlsx") else pd.read_csv)(name)


def shown_in(unit, values):
    return [Quantity(float(value), unit, f'0.0 "{unit}"') for value in values]


@pytest.mark.parametrize(("unit", "other"), [("kg", "lb"), ("$", "€")])
@pytest.mark.parametrize("name", ["t.csv", "t.xlsx"])
def test_the_unit_that_a_workbook_shows_counts(riesz, name, unit, other):
    cells = shown_in(unit, STEPS) if name == "t.xlsx" else [f"{i} {unit}" for i in STEPS]
    save(name, w=cells, y=12 * STEPS)
    riesz(f"fit {name} {FIT}")
    save("new.xlsx", w=shown_in(unit, [10, 20]), k=[1, 2])
    assert predicted(riesz, "new.xlsx") == pytest.approx([120, 240], rel=0.01)
    riesz("predict model.riesz new.xlsx -o out.xlsx")
    carried = openpyxl.load_workbook("out.xlsx").active["A2"]
    assert (carried.value, carried.number_format) == (10, f'0.0 "{unit}"')
    for wrong in (shown_in(other, [10, 20]), shown_in(unit, [10]) + shown_in(other, [20])):
        save("new.xlsx", w=wrong, k=[1, 2])
        status, _, err = riesz("predict model.riesz new.xlsx")
        assert (status, repr(unit) in err) == (2, True)


def mixed_table(workbook):
    rng = np.random.default_rng(0)
    size, day, role, share, code, garage, wait, weight = rng.integers(0, 24, (8, 24))
    return {
        "price ": [f"${7250 * (i + 1):,}" for i in size],
        "sold": list(DAYS[day]) if workbook else DAYS[day].strftime("%d/%m/%Y"),
        "role": np.array(["general  manager", "clerk", "=boss"])[role % 3],
        "share": [Percent(i / 40) if workbook else f"{2.5 * i}%" for i in share.tolist()],
        "code": np.array(["007", "012", "1.50"])[code % 3],
        "garage": np.array(["None", "double"])[garage % 2],
        "wait": [timedelta(hours=2 * i) if workbook else f"{i}:30:00" for i in wait.tolist()],
        "weight": [f"{i} kg" for i in weight],
        "y": size + day + share + wait + weight + 9 * (role % 3 + code % 3 + garage % 2),
    }


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx"])
@pytest.mark.parametrize("front", ["command", "python"])
def test_each_interface_gives_the_same_numbers(riesz, name, front):
    save(name, **mixed_table(name.endswith(".xlsx")))
    frame = in_pandas(name)
    if front == "command":
        riesz(f"fit {name} {FIT} --categories code")
        model = load("model.riesz")
    else:
        rows = frame.drop(columns="y").astype({"code": "category"})
        model = SpectralRegressor().fit(rows, frame.y)
        model.save("model.riesz")
    assert len(model.used_columns_) == 8
    outcome = riesz(f"predict model.riesz {name} --json")
    assert outcome.err == ""
    found = [outcome.data[f"y_{part}"] for part in ("predicted", "low", "high")]
    np.testing.assert_allclose(found, [model.predict(frame), *model.predict_interval(frame)])
    np.testing.assert_allclose(found[0], frame.y, rtol=0.1)
    # No row's reading depends on the others.
    np.testing.assert_allclose([model.predict(frame[i : i + 1])[0] for i in range(24)], found[0])


@pytest.mark.parametrize("fitted", ["t.csv", "t.xlsx"])
def test_a_workbook_and_its_csv_file_give_the_same_numbers(riesz, fitted):
    table = mixed_table(workbook=True)
    save("t.xlsx", **table)
    save(
        "t.csv",
        **mixed_table(False)
        | {"wait": [f"{w.total_seconds() / 3600:.0f}:00:00" for w in table["wait"]]},
    )
    riesz(f"fit {fitted} {FIT} --categories code")
    np.testing.assert_allclose(predicted(riesz, "t.csv"), predicted(riesz, "t.xlsx"))


def test_a_label_is_matched_alike_in_python(riesz):
    save("t.csv", role=["general manager", "clerk"] * 12, x=STEPS, y=[10, 0] * 12 + STEPS / 100)
    riesz(f"fit t.csv {FIT}")
    save("new.csv", role=["General Manager", "CLERK."], x=[4, 4])
    for found in (predicted(riesz, "new.csv"), load("model.riesz").predict(in_pandas("new.csv"))):
        np.testing.assert_allclose(found, [10.04, 0.04], atol=0.02)


@pytest.mark.parametrize(
    ("fitted", "new", "expected"),
    [
        ("{}.0%", Percent(0.12), 120),
        ("{}.0%", 12, 120),
        ("{}.0%", 0.12, "percentage or a fraction"),
        ("{}", Percent(0.12), "'12%' is stored as a fraction, but the fit had numbers near 12.5"),
        ("{} kg", "12 lb", "line 2, column 'x': '12 lb' is not a finite number in 'kg'"),
        ("{} kg", 12, 120),
        ("${}", "€12", "'€12' is not a finite number in '$'"),
        ("{}", "$12", 120),
        ("{}", "12 lb", "'12 lb' is not a finite number without a unit"),
        ("{}", "0:12", "'0:12' is not a finite number"),
        ("{}:00.5", "12:00", 120),
        ("0:{:02}:30", "12:00.5", 115),
    ],
)
def test_a_new_cell_is_in_the_unit_of_the_fit_or_refused(riesz, fitted, new, expected):
    save("t.csv", x=list(map(fitted.format, STEPS)), y=10 * STEPS)
    riesz(f"fit t.csv {FIT}")
    save("new.xlsx", x=[new], n=[1])
    if isinstance(expected, str):
        assert expected in riesz("predict model.riesz new.xlsx").err
    else:
        assert predicted(riesz, "new.xlsx") == pytest.approx([expected], rel=0.01)


def test_a_model_of_a_workbooks_percentages_refuses_whole_numbers(riesz):
    save("t.xlsx", x=[Percent(i / 100) for i in range(1, 25)], y=10 * STEPS)
    riesz(f"fit t.xlsx {FIT}")
    with pytest.raises(InputError, match="percentage or a fraction"):
        load("model.riesz").predict(pd.DataFrame({"x": [12]}))


def test_a_model_of_an_array_takes_percentages_as_stored(riesz):
    SpectralRegressor(kernels.Linear()).fit(STEPS[:, None] / 100, STEPS).save("model.riesz")
    save("new.xlsx", x=[Percent(0.12), Percent(0.2)])
    assert predicted(riesz, "new.xlsx") == pytest.approx([12, 20], rel=0.01)


def test_a_unit_above_the_cells_counts_too(riesz):
    save("t.csv", weight=["kg", *STEPS], y=["s", *STEPS])
    riesz(f"fit t.csv {FIT}")
    for top in ("weight,n\nlb,s", "weight (lb),n"):
        Path("new.csv").write_text(f"{top}\n12,1\n13,2\n")
        error = riesz("predict model.riesz new.csv").err
        assert "lb" in error
        assert "'kg'" in error


def test_a_currency_may_have_another_name_above_its_cells(riesz):
    save("t.csv", price=["EUR", *(f"€{i}" for i in STEPS)], y=["s", *STEPS])
    riesz(f"fit t.csv {FIT}")
    np.testing.assert_allclose(predicted(riesz, "t.csv"), STEPS, rtol=0.01)


def test_the_block_with_the_columns_is_taken(riesz):
    other = "".join(f"{i},{i % 7}\n" for i in range(40))
    Path("t.csv").write_text(f"a,b\n{other}\nx,y\n" + "".join(f"{i},{2 * i}\n" for i in STEPS))
    riesz(f"fit t.csv {FIT}")
    np.testing.assert_allclose(predicted(riesz, "t.csv"), 2 * STEPS, rtol=0.01)


def test_the_decimal_mark_and_the_order_of_dates_are_remembered(riesz):
    days = [f"{1 + i % 5:02}/{1 + i % 12:02}/2024" for i in STEPS]
    save("t.csv", ";", x=[f"{i},125" for i in STEPS], day=days, y=STEPS + STEPS % 12)
    riesz(f"fit t.csv {FIT} --decimal comma --dates day-first")
    np.testing.assert_allclose(found := predicted(riesz, "t.csv"), STEPS + STEPS % 12, atol=0.3)
    np.testing.assert_allclose(load("model.riesz").predict(pd.read_csv("t.csv", sep=";")), found)
    save("points.csv", x=STEPS + 0.125, day=pd.to_datetime(days, dayfirst=True))
    np.testing.assert_allclose(predicted(riesz, "points.csv"), found)


def test_options_reach_a_column_with_words_for_blanks(riesz):
    save("t.csv", ";", x=[*(f"{i},125" for i in STEPS[:20]), *["unknown"] * 4], y=STEPS)
    assert "--decimal" in riesz(f"fit t.csv {FIT}").err
    riesz(f"fit t.csv {FIT} --decimal comma")
    found = load("model.riesz").predict(pd.DataFrame({"x": [12.125, "unknown"]}))
    np.testing.assert_allclose(found, [12, 22.5], atol=1)


@pytest.mark.parametrize("output", ["out.xlsx", "out.csv"])
@pytest.mark.parametrize("name", ["new.xlsx", "new.csv"])
def test_carried_cells_are_unchanged(riesz, name, output):
    SpectralRegressor(kernels.Linear()).fit(pd.DataFrame({"x": STEPS}), STEPS).save("model.riesz")
    columns = {
        "x": [1, 2.5, 3],
        "code": ["008.45", "1.10", "12E3"],
        "note": ["two\nlines", "e\u0301 ", "NA"],
        "long": ["12345678901234567891", "+5", "1e5"],
        "day": [datetime(2024, 1, 31, 9, 30)] * 3,
    }
    save(name, **columns)
    assert riesz(f"predict model.riesz {name} -o {output}").status == 0
    if output.endswith(".csv"):
        rows = csv.reader(Path(output).read_text("utf-8-sig").splitlines(keepends=True))
        columns = {key: list(map(str, cells)) for key, cells in columns.items()}
    else:
        rows = openpyxl.load_workbook(output).active.values
        if name.endswith(".csv"):
            columns["day"] = list(map(str, columns["day"]))
    assert {key: cells for key, *cells in list(zip(*rows, strict=True))[:5]} == columns


def test_a_model_that_release_0_2_wrote_predicts_as_it_did(riesz):
    """The file and the numbers come from `riesz fit` and `riesz predict` of that release."""
    model = Path(__file__).with_name("format-2.riesz")
    Path("new.csv").write_text(
        'price,sold,role\n"$73,000",03/04/2024,General Manager\n"$9,500",01/02/2024,cook\n'
    )
    expected = [41.31896533059327, 17.060344836781553]
    np.testing.assert_allclose(predicted(riesz, "new.csv", model), expected, rtol=1e-7)
    load(model).save("again.riesz")
    found = load("again.riesz").predict(in_pandas("new.csv"))
    np.testing.assert_allclose(found, expected, rtol=1e-7)
