"""Brownian motion, as light scattering and NMR measure it."""

import math
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.constants import Boltzmann, milli, nano, physical_constants
from scipy.special import spherical_jn

from riesz.checks import Array, as_positive
from riesz.errors import InputError
from riesz.operators.base import Labels
from riesz.operators.relaxation import Relaxation, decayed

PROTON = physical_constants["proton gyromag. ratio"][0]
# Any liquid is far warmer than this many kelvin, and any laser's wavelength more nm than this.
LEAST_KELVIN, LEAST_NM = 150, 100
# Even a gas has a viscosity above this many mPa·s. Water's in Pa·s is a tenth of it.
LEAST_VISCOSITY = 0.008
# No gradient pulse lasts this many seconds, and no nucleus precesses as slowly, in rad/(s·T).
LONGEST_PULSE, LEAST_RATIO = 0.5, 1e6
RADII = (0.1, 1e4)  # nm: from an atom, to what settles before it diffuses


@dataclass(frozen=True)
class Scattering(Relaxation):
    """(Af)(x) = ∫ exp(−q²Dx) f(R) dln R: the field's correlation in dynamic light scattering.

    x is the lag in seconds, R the hydrodynamic radius in nm, and f its share of the intensity.
    D = kT/(6πηR) by Stokes and Einstein, and q = 4πn·sin(θ/2)/λ. For g2 − 1, pass `squared=True`
    to `invert`. The defaults are those of water at 25 °C under a helium–neon laser.

    Parameters
    ----------
    angle, wavelength, temperature, viscosity, refractive_index
        In degrees, nm in vacuum, kelvin and mPa·s. The viscosity is by default water's at that
        temperature.
    spheres
        Whether to include a sphere's form factor (Rayleigh–Gans), so that f is the intensity in the
        forward direction. Several angles need it to share one f, if radii exceed about 30 nm.

    Examples
    --------
    >>> [round(end) for end in Scattering.around([1e-5, 1e-2], angle=90).domain]
    [1, 2574]
    """

    _: KW_ONLY
    angle: float
    wavelength: float = 632.8
    temperature: float = 298.15
    viscosity: float | None = None
    refractive_index: float = 1.332
    spheres: bool = False
    symbol = "R"
    labels = Labels("lag (s)", "correlation", "hydrodynamic radius (nm)", "intensity per ln R")

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("angle", "wavelength", "temperature", "refractive_index"):
            as_positive(getattr(self, name), name)
        if (
            self.viscosity is not None
            and as_positive(self.viscosity, "viscosity") < LEAST_VISCOSITY
        ):
            raise InputError(f"Give the viscosity ({self.viscosity:g}) in mPa·s: water has 0.89.")
        if self.angle > 180 or self.temperature < LEAST_KELVIN or self.wavelength < LEAST_NM:
            raise InputError(
                f"Give the angle ({self.angle:g}) in degrees up to 180, the temperature "
                f"({self.temperature:g}) in kelvin, and the wavelength ({self.wavelength:g}) in nm."
            )

    @classmethod
    def around(cls, x: Any, **options: Any) -> Self:
        """Return it on the radii that these lags can show, and that particles can have."""
        seen = super().around(x, **options)
        low, high = np.clip(seen.domain, *RADII)
        if low == high:
            raise InputError("No particle diffuses on the scale of these lags. Give x in seconds.")
        return replace(seen, domain=(low, high))

    @property
    def wavenumber(self) -> float:
        """q, per nm."""
        sine = math.sin(math.radians(self.angle) / 2)
        return 4 * math.pi * self.refractive_index * sine / self.wavelength

    def probed(self, x: Array) -> Array:
        mobility = 1 / (6 * math.pi * (self.viscosity or _water(self.temperature)) * milli)
        return self.wavenumber**2 * Boltzmann * self.temperature * mobility / nano**3 * x

    def response(self, x: Array, t: Array) -> Array:
        decay, phase = decayed(self.probed(x) * (1 / t)), self.wavenumber * t
        return decay * (3 * spherical_jn(1, phase) / phase) ** 2 if self.spheres else decay


def _water(kelvin: float) -> float:
    """Its viscosity in mPa·s by Vogel's equation, to about 2% from 0 to 100 °C."""
    return 0.02414 * 10 ** (247.8 / (kelvin - 140))


@dataclass(frozen=True)
class Diffusion(Relaxation):
    """(Af)(x) = ∫ exp(−bD) f(D) dln D: an NMR echo under two pulses of the gradient x, in T/m.

    b = (γ·x·δ)²(Δ − δ/3) (Stejskal and Tanner, 1965), and D is in m²/s. If x is b, use `Laplace`.

    Parameters
    ----------
    duration, separation
        δ, the length of a pulse, and Δ, from the start of one to that of the other, in seconds.
    gyromagnetic_ratio
        γ in rad/(s·T); by default the proton's.

    Examples
    --------
    >>> A = Diffusion.around([0.01, 0.5], duration=2e-3, separation=0.05)
    >>> [f"{end:.0e}" for end in A.domain]
    ['9e-11', '7e-07']
    """

    _: KW_ONLY
    duration: float
    separation: float
    gyromagnetic_ratio: float = PROTON
    symbol = "D"
    margins = (3.0, 1.0)
    labels = Labels("gradient (T/m)", "echo", "diffusion coefficient (m²/s)", "amplitude per ln D")

    def __post_init__(self) -> None:
        super().__post_init__()
        as_positive(abs(self.gyromagnetic_ratio), "gyromagnetic_ratio")
        if as_positive(self.duration, "duration") > as_positive(self.separation, "separation"):
            raise InputError("The pulses' duration δ exceeds their separation Δ. Swap the two.")
        if self.duration >= LONGEST_PULSE or abs(self.gyromagnetic_ratio) < LEAST_RATIO:
            raise InputError(
                f"Give the duration ({self.duration:g}) and the separation in seconds, and the "
                f"gyromagnetic ratio ({self.gyromagnetic_ratio:.4g}) in rad/(s·T)."
            )

    def probed(self, x: Array) -> Array:
        return 1 / self._weighting(x)

    def response(self, x: Array, t: Array) -> Array:
        return decayed(self._weighting(x) * t)

    def _weighting(self, x: Array) -> Array:
        effective = self.separation - self.duration / 3
        return (self.gyromagnetic_ratio * self.duration * x) ** 2 * effective
