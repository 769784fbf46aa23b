"""The examples on real measurements, against the instruments' own results."""

import numpy as np
import pytest

import riesz
from examples import abel_image, impedance, light_scattering, nmr_decay, nmr_map, nmr_recovery


@pytest.mark.parametrize(
    ("example", "path", "log_mean", "tolerance", "area"),
    [
        (nmr_decay, "nmr/CPMG_bunter.txt", 12.777, 0.02, 22.078),
        (nmr_recovery, "nmr/IR_bunter.txt", 17.435, 0.03, 21.764),
        (impedance, "impedance/Circuit3_EIS_1.z", 9.35e-5, 0.01, 4630),
    ],
)
def test_log_mean_and_area(shared_data, example, path, log_mean, tolerance, area):
    s = example.invert(*example.read(shared_data / path))
    assert s.log_mean().estimate == pytest.approx(log_mean, rel=tolerance)
    assert s.integral().estimate == pytest.approx(area, rel=0.01)


def test_mean_decay_rate(shared_data):
    s = light_scattering.invert(*light_scattering.read(shared_data / "dls/alv_90deg.ASC"))
    assert s.mean().estimate == pytest.approx(0.70, rel=0.05)


def test_relaxation_map(shared_data):
    s = nmr_map.invert(*nmr_map.read(shared_data / "nmr/T1IRT2.dat"))
    assert s.grid.shape == (64, 64)
    assert s(s.grid.nodes).min() >= 0
    assert np.sqrt(np.mean(s.residuals**2)) < 40


def test_rings_lie_where_pyabel_has_them(shared_data):
    section = abel_image.invert(abel_image.read(shared_data / "abel/O2-ANU1024.txt.bz2"))
    by_basex = [211, 240, 267, 291, 320, 340, 360, 379, 398, 416]
    np.testing.assert_allclose(abel_image.rings(section), by_basex, atol=1)


def test_an_example_prints_its_results_and_saves_its_figure(shared_data, tmp_path, capsys):
    nmr_recovery.main(shared_data / "nmr/IR_sandstone.csv", tmp_path / "t1.png")
    assert "inversion factor 1." in capsys.readouterr().out
    assert (tmp_path / "t1.png").stat().st_size


@pytest.mark.parametrize("domain", [(1e-4, 4e4), (1e-3, 1e3)])
def test_the_mean_rate_has_a_useful_interval_on_a_generous_domain(shared_data, domain):
    lag, y = light_scattering.read(shared_data / "dls/alv_90deg.ASC")
    s = riesz.invert(riesz.operators.Laplace(domain), lag, y, nonnegative=True, squared=True)
    low, high = s.mean().interval
    # The instrument's cumulant fits give 0.684 to 0.716.
    assert 0.5 < low < 0.7 < high < 1
    assert s.mean(lambda rate: rate).interval[1] > 1
