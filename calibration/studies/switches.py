"""How to study without each term and special case."""

from calibration.contract import Switch
from calibration.patches import setting
from riesz import factors

FACTORS = tuple(name for name in vars(factors) if name.startswith("STUDY_"))

SWITCHES = tuple(
    Switch(name.lower(), setting(f"riesz.factors.{name}", 0.0), rehearsed=True) for name in FACTORS
)
