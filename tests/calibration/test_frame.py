"""The scores, the fit and the ablation, on intervals whose right width is known."""

from dataclasses import dataclass
from unittest.mock import patch

import numpy as np
import pytest
from scipy import stats

from calibration import ablation, fit, report, trials
from calibration.__main__ import main
from calibration.contract import Answer, Job, Kind, Switch
from calibration.scores import most_misses, score, summary
from riesz import factors


def normal(seed, half_width, count=4000):
    errors = np.random.default_rng(seed).normal(size=count)
    return Answer(0, errors, errors - half_width, errors + half_width, 1.0)


def test_an_exact_interval_covers_and_is_2_9_median_errors_wide():
    total = summary([score(normal(seed, 1.96)) for seed in range(5)])
    assert total.covered == pytest.approx(0.95, abs=0.005)
    assert total.waste == pytest.approx(1.96 / stats.norm.ppf(0.75), rel=0.03)


def test_a_miss_is_measured_on_the_side_of_the_truth():
    assert score(Answer(7.0, 1.0, -20.0, 3.0, 1.0)).miss == pytest.approx(3)


@pytest.mark.parametrize("boundable", [True, False])
def test_an_infinite_bar_covers_only_where_there_is_no_variance(boundable):
    found = score(Answer(0.0, 1.0, -np.inf, np.inf, 1.0, boundable))
    assert (found.covered, found.infinite) == (not boundable, boundable)


def test_the_limit_on_misses_has_its_false_alarm_rate():
    most = most_misses(200)
    assert stats.binom.sf(most, 200, 0.05) <= 1e-3 < stats.binom.sf(most - 1, 200, 0.05)


@pytest.mark.parametrize("start", [0.7, 6.0])
def test_the_fit_finds_the_normal_quantile(start):
    def losses(values):
        return np.array([fit._loss(normal(seed, values["WIDTH"], 200)) for seed in range(60)])

    width = fit.fit(losses, {"WIDTH": start}, np.zeros(60))["WIDTH"]
    assert 0.945 < 2 * stats.norm.cdf(width) - 1 < 0.985


def test_the_fit_does_not_narrow_most_kinds_at_the_cost_of_one():
    def losses(values):
        widths = [values["WIDTH"]] * 57 + [values["WIDTH"] / 3] * 3
        return np.array([fit._loss(normal(seed, w, 200)) for seed, w in enumerate(widths)])

    assert fit.fit(losses, {"WIDTH": 6.0}, np.arange(60) >= 57)["WIDTH"] >= 3 * 1.96


def test_rewriting_changes_only_the_numbers(tmp_path):
    path = tmp_path / "factors.py"
    path.write_text("# why\nA = 1.0  # note\nAB = 2.0\n")
    fit.rewrite(path, {"A": 0.25})
    assert path.read_text() == "# why\nA = 0.25  # note\nAB = 2.0\n"


def test_every_factor_is_fitted_by_one_job():
    listed = [name for job in trials.JOBS for name in trials.load(job).factors]
    assert sorted(listed) == sorted(name for name in vars(factors) if name.isupper())


@pytest.mark.parametrize("job", trials.JOBS)
def test_about_a_third_of_the_kinds_is_sealed(job):
    assert 0.28 < np.mean([kind.sealed for kind in trials.load(job).kinds]) < 0.42


@dataclass
class Toy:
    seed: int
    WIDTH = 1.96

    def solve(self):
        return {"x": normal(self.seed, self.WIDTH)}


def test_the_ablation_prints_what_a_part_is_worth(capsys):
    halved = Switch("half", lambda: patch.object(Toy, "WIDTH", 0.98))
    job = Job("toy", [Kind("toy", lambda rng: Toy(rng.integers(99)))], [halved], [], {})
    with patch.object(trials, "load", lambda _: job), patch.object(ablation, "load", lambda _: job):
        ablation.ablate(job, job.kinds, range(3), 1, job.switches)
    row = next(line for line in capsys.readouterr().out.splitlines() if "half" in line)
    _, acts, error, coverage, width, *_ = (cell.strip() for cell in row.strip("|").split("|"))
    assert (acts, error, width) == ("3 of 3", "1.000", "0.500")
    assert float(coverage.rstrip("%")) == pytest.approx(-27.7, abs=1.5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--seeds 0 inverse --kind decays", "at least 1"),
        ("inverse --kind decays --sealed", "leaves out the kind 'decays'"),
    ],
)
def test_options_that_select_nothing_are_refused(options, message, capsys, monkeypatch):
    monkeypatch.setattr("sys.argv", ["calibration", "report", *options.split()])
    with patch("calibration.__main__.one_thread"), pytest.raises(SystemExit):
        main()
    assert message in capsys.readouterr().err


@dataclass
class Fragile:
    seed: int
    LEAST = 1

    def solve(self):
        if self.seed < self.LEAST:
            raise ZeroDivisionError("no answer")
        return {name: Answer(0.0, 1.0, -1.0, 3.0, 1.0) for name in ("area", "curve")}

    def rehearse(self):
        self.solve()
        return self.solve


@pytest.fixture
def fragile(monkeypatch):
    worse = Switch("guard", lambda: patch.object(Fragile, "LEAST", 2))
    job = Job("toy", [Kind("toy", Fragile)], [worse], [], {})
    monkeypatch.setattr(Kind, "problem", lambda self, seed: self.draw(seed))
    for module in (trials, ablation):
        monkeypatch.setattr(module, "load", lambda _: job)
    trials._tell_once.cache_clear()
    return job


def test_a_problem_that_raises_is_named_and_reported_as_a_miss(fragile, capsys):
    report.report(fragile, fragile.kinds, range(4), 1)
    printed = capsys.readouterr().out
    assert "seed 0 of the kind 'toy' of toy raised ZeroDivisionError('no answer')" in printed
    assert printed.count("| 4    | 75.0%") == 2


def test_a_part_that_keeps_a_problem_from_raising_is_worth_its_coverage(fragile, capsys):
    ablation.ablate(fragile, fragile.kinds, range(4), 1, fragile.switches)
    printed = capsys.readouterr().out
    assert "seed 1 of the kind 'toy' of toy without guard raised" in printed
    assert "-25.0%" in printed


def test_the_fit_counts_a_problem_that_raises_as_a_miss(fragile, monkeypatch):
    monkeypatch.setattr(fit, "_rehearsals", [])
    groups = [fit._rehearse(case) for case in trials.cases(fragile, fragile.kinds, range(2))]
    assert groups == [[""], ["area", "curve"]]
    assert [missed for *_, missed in fit._losses({})] == [1, 0, 0]
    monkeypatch.setattr(Fragile, "LEAST", 2)
    assert [missed for *_, missed in fit._losses({})] == [1, 1, 1]


def test_a_fault_of_the_proving_ground_names_its_problem():
    with pytest.raises(ZeroDivisionError, match="seed 7 of the kind 'decays'"):
        list(trials.each(lambda case: 1 / 0, [trials.Case("inverse", "decays", 7)], 1, ""))
