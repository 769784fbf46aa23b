"""Figures show the numbers that they are given, and leave users' text alone."""

import matplotlib.pyplot as plt
import numpy as np
import pytest

from riesz import plots

T = np.geomspace(1, 100, 5)
ODD = r"cost ($) of \oops in $k"


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_convergence_shows_the_half_width_and_skips_infinite_bars():
    errors = np.array([np.inf, 1, 0.5, 0.1, 0.01])
    ax = plots.convergence(T, np.ones(5), 1 - errors, 1 + errors, title=ODD)
    ax.figure.canvas.draw()
    np.testing.assert_allclose(ax.figure.axes[1].lines[0].get_ydata(), [np.nan, *errors[1:]])


def test_residuals_are_sorted_with_their_abscissae():
    y = T[::-1] * (1 + 2j)
    ax = plots.reconstruction(T, T, T, T, x=T[::-1], y=y, fitted=y / 2, xlabel=ODD, log=True)
    ax.figure.canvas.draw()
    real, imaginary, _ = ax.figure.axes[2].lines
    np.testing.assert_allclose([real.get_ydata(), imaginary.get_ydata()], [T / 2, T])


def test_areas_follow_the_weights():
    ax = plots.weighted_points(np.eye(3), np.array([1.0, 2, -4]), names=[ODD, ODD])
    ax.figure.canvas.draw()
    areas = ax.collections[0].get_sizes()
    np.testing.assert_allclose(areas / areas[0], [1, 2, 4])
    assert "negative" in ax.get_title()


def test_a_map_has_its_first_coordinate_across():
    ax = plots.density_map(T, T[:3], np.outer(T, np.ones(3)))
    np.testing.assert_array_equal(ax.collections[0].get_array()[0], T)


def test_given_axes_get_no_company(tmp_path):
    figure, ax = plt.subplots()
    assert plots.convergence(T, T, T, T, ax=ax) is plots.regularization_path(T, T, 3, ax=ax) is ax
    assert figure.axes == [ax]
    plots.save(ax, tmp_path / "figure.png")
    assert (tmp_path / "figure.png").read_bytes().startswith(b"\x89PNG")
