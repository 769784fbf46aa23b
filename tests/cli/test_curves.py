"""What `riesz invert` takes from a table, and what it assumes of f."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from riesz.cli.curves import find_curve
from riesz.files import read_table

TIME = np.geomspace(0.5, 400, 40)
NOISE = np.random.default_rng(0).normal(0, 0.002, 40)
FREQUENCY = np.geomspace(1e5, 1, 40)
IMPEDANCE = 100 + 500 / (1 + 2e-3j * np.pi * FREQUENCY) + 200 * (NOISE + 1j * NOISE[::-1])
COUNTER = np.arange(1.0, 41)


@pytest.mark.parametrize(
    ("columns", "options", "x", "y"),
    [
        ([COUNTER - 1, 0.21508 + 0.2122 * COUNTER, np.exp(-COUNTER / 9)], {}, 1, 2),
        ([COUNTER, TIME, 1 - 2 * np.exp(-TIME / 20)], {}, 1, 2),
        ([COUNTER + (COUNTER > 7), TIME, NOISE], {"y": "3"}, 1, 2),
        ([COUNTER, FREQUENCY, IMPEDANCE.real, IMPEDANCE.imag], {"imag": "4"}, 1, 2),
        # Here the whole numbers are the times.
        ([COUNTER, np.exp(-COUNTER / 9), NOISE], {}, 0, 1),
        ([COUNTER, 1 - 2 * np.exp(-COUNTER / 9), NOISE], {}, 0, 1),
        ([COUNTER, COUNTER**2, abs(NOISE)], {"noise": "3"}, 0, 1),
        ([COUNTER, COUNTER**2, NOISE], {"y": "2"}, 0, 1),
        ([TIME, abs(NOISE), np.exp(-TIME)], {"noise": "2"}, 0, 2),
    ],
)
def test_a_counter_is_not_the_abscissa(tmp_path, columns, options, x, y):
    np.savetxt(tmp_path / "bare.txt", np.column_stack(columns), delimiter="\t")
    named = dict.fromkeys(["x", "y", "imag", "noise"]) | options
    found = find_curve(read_table(tmp_path / "bare.txt"), **named, impedance="imag" in options)
    np.testing.assert_allclose([found[0], found[1].real], [columns[x], columns[y]])


@pytest.mark.parametrize(
    ("header", "row", "y", "unit"),
    [
        ("t,y", "{h}:00:00,{y}", None, 3600),
        ("t,y,sd", "{h}:00:00,{y},0.1", "y", 3600),
        ("clock,t,y", "9:{h}:00,{h},{y}", None, 1),
    ],
)
def test_durations_are_the_abscissa_where_no_numbers_are(tmp_path, header, row, y, unit):
    hours = np.arange(10, 50, 4)
    (tmp_path / "t.csv").write_text("\n".join([header, *(row.format(h=h, y=1 / h) for h in hours)]))
    found = find_curve(read_table(tmp_path / "t.csv", tell=len), None, y, None, None, False)
    np.testing.assert_allclose(found[:2], [unit * hours, 1 / hours])


def test_a_potentiostat_s_rests_and_other_blocks_are_left_out(riesz):
    sweep = pd.DataFrame(
        {"Frequency (Hz)": FREQUENCY, "Zre": IMPEDANCE.real, "Zim": IMPEDANCE.imag}
    )
    sweep.to_csv("clean.csv", index=False)
    idle = pd.DataFrame([[0, 0, 0]] * 200 + [[0, 7, 0], [2e5, 0, 0]], columns=sweep.columns)
    log = pd.concat([idle, sweep], ignore_index=True).rename_axis("Elapsed (s)")
    before = pd.DataFrame({"T": np.arange(1500) / 4, "Vf": -0.34}).to_csv(index=False)
    Path("log.txt").write_text(f"{before}\n{log.to_csv()}")
    clean, logged = (
        riesz(f"invert {name} --operator impedance --imag Zim --json")
        for name in ("clean.csv", "log.txt")
    )
    assert logged.data == clean.data
    assert logged.data["integral"]["estimate"] == pytest.approx(500, rel=0.01)
    assert "Left out 202 rows at 0 Hz" in logged.err
    idle.to_csv("idle.csv", index=False)
    assert "no frequency with" in riesz("invert idle.csv --operator impedance --imag Zim").err


@pytest.mark.parametrize(
    ("operator", "y", "scale"),
    [
        ("decay", np.exp(-TIME / 20), 20),
        ("decay", -np.exp(-TIME / 20), 20),
        ("decay --baseline constant", 3 - np.exp(-TIME / 20), 20),
        ("decay --baseline constant", np.exp(-TIME / 20) - 3, 20),
        ("recovery", 1 - 2 * np.exp(-TIME / 20), 20),
        ("recovery", 2 * np.exp(-TIME / 20) - 1, 20),
        ("laplace", np.exp(-TIME / 20), 0.05),
        ("dls", np.exp(-TIME / 10), 0.05),
    ],
)
def test_a_distribution_is_nonnegative_by_default(riesz, operator, y, scale):
    np.savetxt("y.txt", np.column_stack([TIME, y + NOISE]))
    (peak,) = riesz(f"invert y.txt --operator {operator} -o f.csv --json").data["peaks"]
    assert [peak["position"], peak["area"]] == pytest.approx([scale, 1], rel=0.05)
    assert pd.read_csv("f.csv").f.min() >= 0


def test_a_signed_distribution(riesz):
    y = 2 * np.exp(-TIME / 60) - np.exp(-TIME / 3) + NOISE
    np.savetxt("y.txt", np.column_stack([TIME, y]))
    assert "pass --signed" in riesz("invert y.txt --operator decay").err
    for option in ("--signed", "--filter cutoff"):
        assert riesz(f"invert y.txt --operator decay {option} -o f.csv").status == 0
        assert pd.read_csv("f.csv").f.min() < -0.1


def test_the_peak_of_a_real_correlogram_is_the_instrument_s(riesz, shared_data):
    found = riesz(f"invert {shared_data}/dls/alv_90deg.ASC --operator dls --json").data
    # Its cumulant fits give mean rates of 0.68 to 0.72 per ms. The data fix the mode less well.
    assert 0.68 <= found["log_mean"]["estimate"] <= 0.72
    assert [peak["position"] for peak in found["peaks"]] == pytest.approx([0.70], rel=0.05)


@pytest.mark.parametrize("line", ["mean -i 'x=uniform(0,1)' -t flow", "compress -n 4 --weights x"])
def test_other_commands_take_the_block_with_their_columns(riesz, line):
    x = (np.arange(16) + 0.5) / 16
    runs = pd.DataFrame({"x": x, "flow": x**2}).to_csv(index=False)
    Path("clean.csv").write_text(runs)
    Path("both.csv").write_text(pd.DataFrame({"a": TIME, "b": NOISE}).to_csv() + "\n" + runs)
    assert riesz(f"{line} both.csv --json").data == riesz(f"{line} clean.csv --json").data


def test_many_files_and_columns_give_one_table(riesz):
    noise = np.random.default_rng(0).normal(0, 1e-3, (4, len(TIME)))
    for name, times, own in [("a", (5, 10), noise[:2]), ("b", (20, 40), noise[2:])]:
        decays = {f"T{T}": np.exp(-TIME / T) + e for T, e in zip(times, own, strict=True)}
        pd.DataFrame({"t": TIME, **decays})[int(name == "b") :].to_csv(f"{name}.csv", index=False)
    for files, times in [("a.csv", [5, 10]), ("a.csv b.csv", [5, 10, 20, 40])]:
        found = riesz(f"invert {files} --all --operator decay -o f.csv --plot f.png")
        table = pd.read_csv(io.StringIO(found.out))
        np.testing.assert_allclose(table["peak 1 T"], times, rtol=0.03)
        assert list(pd.read_csv("f.csv")["curve"].unique()) == list(table["curve"])
    assert table["curve"][3] == "b.csv: T40"


def test_several_angles_give_one_radius(riesz):
    lag, rng = np.geomspace(1e-3, 100, 60), np.random.default_rng(0)
    # At 90°, spheres of 50 nm in water decay at 1.717 per ms.
    rates = 1.717 * 2 * np.sin(np.radians([[30], [60]])) ** 2
    low, high = rng.normal([[0.9], [0.8]] * np.exp(-2 * rates * lag), 1e-3)
    pd.DataFrame({"lag [ms]": lag, "low": low, "high": high}).to_csv("g2.csv", index=False)
    line = "invert g2.csv --all --operator dls --set angle=60,120"
    found = riesz(f"{line} --jointly --json").data
    assert found["log_mean"]["estimate"] == pytest.approx(50, rel=0.02)
    assert found["parameters"]["scale_1"]["estimate"] == pytest.approx(8 / 9, rel=0.01)
    assert "has no setting 'viscocity'" in riesz(f"{line} --set viscocity=1").err


def test_a_measured_response_has_its_shift_fitted(riesz):
    t, rng = np.arange(200) * 0.1, np.random.default_rng(0)
    pd.DataFrame({"t": t[:40], "pulse": stats.norm.pdf(t[:40], 2, 0.3)}).to_csv(
        "p.csv", index=False
    )
    counts = rng.poisson(2e4 * stats.exponnorm.pdf(t, 3 / 0.3, 2.05, 0.3) + 2)
    pd.DataFrame({"t": t, "counts": counts}).to_csv("c.csv", index=False)
    found = riesz("invert c.csv --operator lifetimes --response p.csv --noise poisson --json").data
    assert found["parameters"]["shift"]["estimate"] == pytest.approx(0.05, abs=0.02)
    assert [peak["position"] for peak in found["peaks"]] == pytest.approx([3], rel=0.05)


def test_an_unknown_of_a_formula_is_fitted(riesz):
    x = np.linspace(0, 3, 80)
    y = np.random.default_rng(0).normal(x**1.5 / 1.5, 1e-3)
    pd.DataFrame({"x": x, "y": y}).to_csv("v.csv", index=False)
    line = 'invert v.csv --operator fredholm --domain 0 1 --response "x^p" --fit p=1,2 --json'
    assert riesz(line).data["parameters"]["p"]["estimate"] == pytest.approx(1.5, abs=0.01)


def test_a_curve_is_inverted_alike_alone_and_among_others(riesz):
    for name, scale in [("fast", 1e-5), ("slow", 1)]:
        columns = {"no": COUNTER, "t (s)": scale * TIME, "y": np.exp(-TIME / 20) + NOISE}
        pd.DataFrame(columns).to_csv(f"{name}.csv", index=False)
    alone = riesz("invert slow.csv --operator decay --json").data
    both = riesz("invert fast.csv slow.csv --all --operator decay --json --plot f.png").data
    assert both["curves"][1:] == [{"curve": "slow.csv"} | alone]
    Path("fast.csv").write_text(Path("fast.csv").read_text().replace("(s)", "(ms)"))
    assert "ms (fast.csv)" in riesz("invert fast.csv slow.csv --operator decay --jointly").err


@pytest.mark.parametrize(("unit", "factor", "tau"), [("rad/s", 2 * np.pi, 1e-3), ("kHz", 1e-3, 1)])
def test_an_impedance_s_figure_has_the_unit_of_its_times(riesz, unit, factor, tau):
    columns = {f"f ({unit})": factor * FREQUENCY, "re": IMPEDANCE.real, "im": IMPEDANCE.imag}
    pd.DataFrame(columns).to_csv("z.csv", index=False)
    found = riesz("invert z.csv --operator impedance --imag im --json --plot z.svg").data
    assert found["log_mean"]["estimate"] == pytest.approx(tau, rel=0.05)
    assert f"relaxation time ({'ms' if tau == 1 else 's'})" in Path("z.svg").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("deer --domain 2 6", "Give the times in µs"),
        ("deer --x-unit ns --set depth=30", "between 0 and 1"),
        ("deer --fit dept=0,1", "It has depth"),
        ("convolution --response gone.csv", "Cannot read gone.csv"),
        ("convolution --response x/w --fit w=1", "needs a range"),
        ("dls --x-unit ms --set angle=90 --set spheres=true --set viscosity=8.9e-4", "in mPa·s"),
        ("diffusion --x-unit G/cm --set duration=2 --set separation=50", "in seconds"),
    ],
)
def test_slips_of_units_and_names_are_refused(riesz, options, message):
    np.savetxt("y.txt", np.column_stack([TIME, np.exp(-TIME / 20)]))
    found = riesz(f"invert y.txt --operator {options}")
    assert (found.status, message in found.err) == (2, True), found.err
