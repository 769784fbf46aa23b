"""How the errors of the measurements vary and are correlated. Each model is one file."""

from riesz.gaussian.noise.base import Noise
from riesz.gaussian.noise.independent import Independent

__all__ = ["Independent", "Noise"]
