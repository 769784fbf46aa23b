"""What a study prints, draws and writes."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from bs4 import BeautifulSoup
from scipy import stats

import riesz

NAMES = ["<script>alert(1)</script>", r"cost $\bad$"]


@pytest.fixture(scope="module")
def study():
    inputs = dict.fromkeys(NAMES, stats.norm())
    found = riesz.Study(lambda x: x @ [[3, 0], [4, 1]], inputs, outputs=["<b>&", "_$^$"], rng=0)
    found.run(32).probability(above=[5, 1])
    return found


def test_the_summary_has_the_true_figures(study):
    rows = [line.split("  ") for line in str(study).partition("Answers for _")[0].splitlines()]
    cells = {row[1]: next(cell.strip() for cell in row[2:] if cell) for row in rows if row[1:]}
    assert float(cells["Standard deviation"]) == pytest.approx(5, rel=1e-3)
    assert float(cells["Probability above 5"]) == pytest.approx(stats.norm.sf(1), rel=0.05)
    assert cells[NAMES[1]].startswith("64.0%")


def test_the_page_needs_no_other_file_and_text_stays_text(study, tmp_path):
    study.report(tmp_path / "page.html", title="</title><i>")
    page = BeautifulSoup((tmp_path / "page.html").read_text("utf-8"), "html.parser")
    assert not page.find_all(["script", "b", "i", "link", "a"])
    assert [image["src"][:5] for image in page.find_all("img")] == ["data:"] * 2
    assert page.h1.text == "</title><i>"
    assert set(NAMES) <= {cell.text for cell in page.find_all("td")}


def test_names_of_outputs_are_saved_and_pick_a_figure(study, tmp_path):
    study.save(tmp_path / "s.riesz")
    figure = riesz.load(tmp_path / "s.riesz").plot("_$^$")
    assert figure.axes[0].get_xlabel() == "_$^$"
    plt.close(figure)
    with pytest.raises(riesz.InputError, match="no output 'sag'"):
        study.plot("sag")


def test_a_series_is_drawn_as_a_band_of_its_quantiles():
    t = np.linspace(0, 2, 9)
    study = riesz.Study(lambda x: x * t, stats.norm(), outputs={"time": t}, rng=0).run(32)
    figure = study.plot()
    corners = figure.axes[0].collections[0].get_paths()[0].vertices
    plt.close(figure)
    assert corners.max(0) == pytest.approx([2, 2 * stats.norm.ppf(0.95)], rel=0.01)
    assert "It varies most at time 2." in str(study)


def test_a_study_without_runs_can_be_printed():
    assert "0 runs" in str(riesz.Study(None, stats.norm()))


def test_the_histogram_is_as_wide_as_a_result_that_no_surrogate_fits():
    study = riesz.Study(lambda x: np.sin(1e4 * x.sum(1)), [stats.norm()] * 2, rng=0).run(64)
    figure = study.plot()
    bars = figure.axes[0].patches
    plt.close(figure)
    assert sum(bar.get_height() * bar.get_center()[0] ** 2 for bar in bars) > 0.3  # of 0.5
    assert "poor fit" in " ".join(str(study).split())
    assert "No single input" in str(study)


def test_a_count_is_drawn_only_at_whole_numbers():
    study = riesz.Study(lambda x: np.floor(3 * x[:, 0]), stats.uniform(), rng=0).run(64)
    figure = study.plot()
    tops = [bar[1] for bar in figure.axes[0].collections[0].get_segments()]
    plt.close(figure)
    np.testing.assert_allclose(tops, [[0, 1 / 3], [1, 1 / 3], [2, 1 / 3]], atol=0.05)


def test_a_surrogate_that_is_not_checked_is_not_said_to_err():
    study = riesz.Study(lambda x: x.sum(1), [stats.norm()] * 2, rng=0).run(8)
    figure = study.plot()
    plt.close(figure)
    assert "too few runs" in " ".join(str(study).split())
    assert not any("predicts" in ax.get_title() for ax in figure.axes)
