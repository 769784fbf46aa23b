"""How the errors of the measurements vary and are correlated, and how that is learned.

`independent`, `autoregressive` and `given` are the models. `learning` finds their parameters from
the `residuals` of a fit, by way of `variance`, `correlation` and `outliers`.
"""

from riesz.gaussian.noise.autoregressive import Autoregressive, Chain
from riesz.gaussian.noise.base import Noise
from riesz.gaussian.noise.given import Given
from riesz.gaussian.noise.independent import Independent

__all__ = ["Autoregressive", "Chain", "Given", "Independent", "Noise"]
