"""fit, predict, invert, compress, lattice and demo, as a user types them."""

import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from riesz import SpectralRegressor, kernels, rules
from riesz.cli.app import COMMANDS


@pytest.fixture
def houses(riesz):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "id": [f"{i:03}A" for i in range(80)],
            "city": rng.choice(["Zürich", "007", "Basel, BS"], 80),
            "sold": pd.date_range("2024-01-13", periods=80).strftime("%d/%m/%Y"),
            "area": rng.uniform(40, 200, 80).round(1),
        }
    )
    table["price"] = table.area * np.where(table.city == "007", 3, 1) + rng.normal(0, 1, 80)
    table.loc[5, "area"] = table.loc[7, "price"] = np.nan
    table.to_csv("houses.csv", index=False)
    return table


def test_fit_then_predict(riesz, houses):
    fitted = riesz("fit houses.csv --target Price -o model.riesz --plot path.png --json")
    assert "line 9" in fitted.err
    columns, scores = fitted.data["columns_"], fitted.data["held_out"]
    assert "identifier" in columns["id"]
    assert "dates" in columns["sold"]
    shares = fitted.data["importances"]
    assert shares["area"] + shares["city"] > 0.95
    assert shares["id"] == 0
    assert scores["model"]["rmse"][0] < scores["linear"]["rmse"][0] / 2

    # The columns come in another order and spelling, and every label looks like a number.
    new = (
        houses[(houses.city == "007") & houses.area.notna()].iloc[:, ::-1].rename(columns=str.upper)
    )
    new.to_csv("new.csv", sep=";", decimal=",", index=False)
    out = riesz("predict model.riesz new.csv").out
    predicted = pd.read_csv(io.StringIO(out), sep=";", decimal=",", dtype={"CITY": str})
    assert list(predicted) == [*new, "price_predicted", "price_low", "price_high"]
    assert set(predicted.CITY) == {"007"}
    np.testing.assert_allclose(predicted.price_predicted, 3 * new.AREA, rtol=0.05)
    assert (predicted.price_low < predicted.price_high).all()

    Path("day.csv").write_text("city,sold,area\n007,01/02/2024,100\n")
    assert "day-first" in (outcome := riesz("predict model.riesz day.csv")).err
    assert outcome.out == riesz("predict model.riesz day.csv --dates day-first").out != ""

    new.drop(columns="AREA").to_csv("new.csv", index=False)
    assert "no column 'area'" in riesz("predict model.riesz new.csv").err
    for output in ("new.csv", "./model.riesz"):
        assert "would replace" in riesz(f"predict model.riesz new.csv -o {output}").err


def test_several_targets_read_their_cells_as_the_fit_did(riesz):
    rows = "".join(f"{i},5 kg;{2 * i};{i * i}\n" for i in range(20))
    Path("loads.csv").write_text("load;sag;cost\n" + rows)
    assert "100.0%" in riesz("fit loads.csv -t sag -t cost -o model.riesz --holdout 0").out
    Path("new.csv").write_text("load;note\n7,5 kg;a\n")
    found = riesz("predict model.riesz new.csv --json").data
    assert found["sag_predicted"] + found["cost_predicted"] == pytest.approx([14, 49], abs=0.1)


def test_a_target_of_text_is_classified(riesz):
    x = np.linspace(-1, 1, 40)
    pd.DataFrame({"x": x, "side": np.where(abs(x) > 0.5, "out", "in")}).to_csv("t.csv", index=False)
    riesz("fit t.csv -t side -o model.riesz --holdout 0")
    Path("new.csv").write_text("x\n-0.9\n0.1\n")
    assert riesz("predict model.riesz new.csv --json").data["side_predicted"] == ["out", "in"]


def test_a_label_in_other_letter_case(riesz):
    rows = [
        f"{town},{i},{i + 100 * (town == 'York')}" for i, town in enumerate(["Ely", "York"] * 15)
    ]
    Path("t.csv").write_text("\n".join(["town,x,y", *rows, "ELY,30,30"]))
    assert "'Ely' and 'ELY'" in riesz("fit t.csv -t y -o model.riesz --holdout 0").err
    Path("new.csv").write_text("town,x\nyork,10\n")
    predicted = riesz("predict model.riesz new.csv --json").data["y_predicted"]
    assert predicted == pytest.approx([110], rel=0.01)


def test_true_and_false_are_classes_and_a_note_is_no_feature(riesz):
    rows = [f"{i},{i > 15},,{'check' * (i == 3)}" for i in range(30)]
    Path("t.csv").write_text("\n".join(["x,big,,", *rows]))
    riesz("fit t.csv -t big -o model.riesz --holdout 0")
    Path("new.csv").write_text("x\n2\n28\n")
    assert riesz("predict model.riesz new.csv --json").data["big_predicted"] == ["False", "True"]


def test_without_a_header_the_target_may_be_absent(riesz):
    X = np.random.default_rng(0).uniform(size=(40, 2))
    np.savetxt("train.txt", np.column_stack([X @ [1, 10], X]))
    riesz("fit train.txt -t 1 -o model.riesz --holdout 0")
    Path("new.txt").write_text("0.2 0.7\n")
    predicted = riesz("predict model.riesz new.txt --json").data["column 1_predicted"]
    assert predicted == pytest.approx([7.2], rel=0.01)


def test_invert_a_decay(riesz):
    x = np.geomspace(0.1, 500, 80)
    y = 4 * np.exp(-x / 20) + np.random.default_rng(0).normal(0, 0.002, 80)
    y[[30, 50]] += 0.1, 0.05
    np.savetxt("decay.txt", np.column_stack([x, y]), header="time signal")
    outcome = riesz("invert decay.txt --operator decay --nonnegative -o f.csv --plot f.png --json")
    assert outcome.data["integral"]["estimate"] == pytest.approx(4, rel=0.02)
    assert outcome.data["log_mean"]["estimate"] == pytest.approx(20, rel=0.05)
    assert "line 32" in outcome.err
    assert "lines 52" in outcome.err
    curve = pd.read_csv("f.csv")
    assert np.trapezoid(curve.f, np.log(curve["T"])) == pytest.approx(4, rel=0.05)


def test_invert_finds_x_in_the_second_of_two_columns(riesz):
    time = np.linspace(1, 200, 40)
    signal = 1 + 50 * np.exp(-time / 20) + np.random.default_rng(0).normal(0, 0.1, 40)
    pd.DataFrame({"signal": signal, "time": time}).to_csv("t.csv", index=False)
    found = riesz("invert t.csv --operator decay")
    assert "signal against time" in found.out
    assert "Took 'time' as x" in found.err


def test_times_as_a_target_are_numbers(riesz):
    rows = [f"{km},{5 * km // 60}:{5 * km % 60:02}:00" for km in range(1, 30)]
    Path("t.csv").write_text("\n".join(["km,time", *rows]))
    riesz("fit t.csv -t time -o model.riesz --holdout 0")
    predicted = riesz("predict model.riesz t.csv --json").data["time_predicted"]
    np.testing.assert_allclose(predicted, 300 * np.arange(1, 30), rtol=0.01)


def test_invert_takes_no_unused_column_for_the_data(riesz):
    x = np.geomspace(0.1, 500, 60)
    y = (3 + 4j) * np.exp(-x / 20) + np.random.default_rng(0).normal(0, 0.002, (60, 2)) @ [1, 1j]
    pd.DataFrame({"x": x, "y": 0, "re": y.real, "im": y.imag}).to_csv("t.csv", index=False)
    for option, area in (("", 3), ("--imag im", 5)):
        result = riesz(f"invert t.csv --operator decay --nonnegative --json {option}").data
        assert result["integral"]["estimate"] == pytest.approx(area, rel=0.02)
    assert "only zeros" in riesz("invert t.csv --operator decay --y y --imag im").err
    assert "needs the imaginary part" in riesz("invert t.csv --operator impedance").err


def test_a_column_of_minus_the_imaginary_part(riesz):
    f = np.geomspace(1, 1e5, 40)
    z = 100 + 500 / (1 + 2e-3j * np.pi * f) + np.random.default_rng(0).normal(0, 0.5, 40)
    table = pd.DataFrame({"cell": "A", "f": f, "Re(Z)": z.real, "-Im(Z)": -z.imag})
    table.to_csv("z.csv", index=False)
    line = "invert z.csv --operator impedance --imag 4 --nonnegative --json"
    assert riesz(line).data["integral"]["estimate"] == pytest.approx(500, rel=0.01)
    table.rename(columns={"-Im(Z)": "Z2"}).to_csv("z.csv", index=False)
    assert "mostly positive" in riesz(line).err


def test_invert_with_a_formula(riesz):
    x = np.linspace(0, 1, 50)
    y = np.sin(x) + np.random.default_rng(0).normal(0, 1e-4, 50)
    np.savetxt("y.txt", np.column_stack([x, y]))
    riesz("invert y.txt --operator volterra --response 1 -o f.csv")
    curve = pd.read_csv("f.csv")
    np.testing.assert_allclose(curve.f, np.cos(curve.t), atol=0.02)


@pytest.mark.parametrize(
    ("arguments", "log_mean", "tolerance"),
    [
        ("nmr/CPMG_bunter.txt --operator decay --x X --y Real --imag Imaginary", 12.777, 0.02),
        ("nmr/IR_bunter.txt --operator recovery", 17.435, 0.05),
        ("nmr/IR_bunter.txt --operator recovery --imag Imaginary", 17.435, 0.05),
        ("dls/alv_90deg.ASC --operator dls", 0.7, 0.1),
        ("impedance/Circuit3_EIS_1.z --operator impedance --imag 6", 9.35e-5, 0.05),
    ],
)
def test_invert_instrument_files(riesz, shared_data, arguments, log_mean, tolerance):
    result = riesz(f"invert {shared_data}/{arguments} --json").data
    assert result["log_mean"]["estimate"] == pytest.approx(log_mean, rel=tolerance)


def test_compress_leaves_the_cells_as_they_are(riesz):
    rows = [f"008.4{i},1.{i}0,12E3,{i % 3}" for i in range(9)]
    Path("codes.csv").write_text("\n".join(["code,version,part,x", *rows]))
    kept = riesz("compress codes.csv -n 3").out.split()[1:]
    assert [row.rpartition(",")[0] in rows for row in kept] == [True] * 3


def test_compress(riesz):
    chain = pd.DataFrame(np.random.default_rng(0).normal(size=(1000, 2)), columns=["a", "b"])
    chain.assign(label="=x", id=range(1000)).to_csv("chain.csv", index=False)
    assert "label, id" in riesz("compress chain.csv -n 30 -o few.csv --plot few.png").err
    few = pd.read_csv("few.csv")
    assert few.weight @ np.cos(few.a) == pytest.approx(np.cos(chain.a).mean(), abs=3e-3)
    assert set(few.label) == {"'=x"}


def test_lattice(riesz):
    result = riesz("lattice -n 127 -d 3 --importance 1/j^2 -o lattice.txt --json").data
    x = rules.read("lattice.txt").points
    bernoulli = 2 * np.pi**2 * (x**2 - x + 1 / 6)
    squared = np.prod(1 + bernoulli / [1, 4, 9], axis=1).mean() - 1
    assert result["worst_case_error"] == pytest.approx(np.sqrt(squared))


def test_demo_replaces_nothing(riesz):
    Path("riesz-demo.png").write_text("mine")
    result = riesz("demo --json").data
    assert result["integrate"]["estimate"] == pytest.approx(0.5214054, rel=1e-3)
    assert result["invert"]["integral"]["estimate"] == pytest.approx(1, rel=0.01)
    assert Path("riesz-demo.png").read_text() == "mine"
    assert Path("riesz-demo-2.png").exists()


@pytest.mark.parametrize("name", COMMANDS)
def test_each_help_has_an_example_and_the_common_options(riesz, name):
    out = riesz(f"{name} --help").out
    assert all(part in out for part in ("Example", f"  riesz {name}", "--seed", "--json"))


def test_the_help_loads_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "riesz", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "demo" in done.stdout
    assert "numpy" not in done.stderr


def test_row_numbers_are_no_feature_of_a_model_fitted_on_an_array(riesz):
    X = np.random.default_rng(0).random((20, 2))
    SpectralRegressor(kernels.Linear()).fit(X, X @ [1, 2]).save("model.riesz")
    pd.DataFrame(X, columns=["a", "b"]).to_csv("new.csv")
    predicted = riesz("predict model.riesz new.csv --json").data["y_predicted"]
    np.testing.assert_allclose(predicted, X @ [1, 2], atol=1e-3)


def test_groups_and_time_choose_the_rows_that_are_scored_and_outliers_are_named(riesz):
    levels = [(7 * ward) % 5 for ward in range(10)]
    rows = [f"{i % 10},{i},{levels[i % 10] + i * i % 7 / 50}" for i in range(60)]
    Path("t.csv").write_text("\n".join(["ward,day,y", *rows, "3,60,-999"]))
    plain = riesz("fit t.csv -t y --categories ward --json").data
    wards = riesz("fit t.csv -t y --groups ward --json").data
    assert plain["outlier_lines"] == wards["outlier_lines"] == [62]
    assert wards["held_out"]["model"]["rmse"][0] > 5 * plain["held_out"]["model"]["rmse"][0]
    later = riesz("fit t.csv -t y --time day --ignore day").out
    assert "11 rows that are the last in 'day'" in later
    assert "is the target" in riesz("fit t.csv -t y --groups y").err
