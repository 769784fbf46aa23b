"""The instruments' operators against their physics."""

import numpy as np
import pytest
from scipy.integrate import simpson

from riesz import InputError
from riesz.operators import Dipolar, Scattering, check_operator


def test_a_dipolar_trace_is_right_at_the_nearest_distances_and_before_zero():
    t = np.arange(-0.2, 3, 0.02)
    check_operator(Dipolar.around(t), t)
    r, z = np.linspace(1.5, 2, 601)[:, None], np.linspace(0, 1, 601)
    phases = 2 * np.pi * 52.04 * (1 - 3 * z**2) / r**3
    exact = [simpson(simpson(np.cos(phases * at), x=z), x=r[:, 0]) for at in (-0.2, 0.3)]
    check_operator(Dipolar((1.5, 2)), [-0.2, 0.3], np.ones_like, exact, rtol=1e-4)
    with pytest.raises(InputError, match="in µs"):
        Dipolar.around(t * 1e-6)


@pytest.mark.parametrize(("kelvin", "viscosity"), [(283.15, 1.306), (310.15, 0.691)])
def test_water_thins_as_it_warms(kelvin, viscosity):
    water = Scattering((1, 100), angle=90, temperature=kelvin)
    assert water.probed(1) == pytest.approx(water.given(viscosity=viscosity).probed(1), rel=0.01)
