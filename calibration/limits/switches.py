"""How to search for a small probability without each part."""

import numpy as np

from calibration.contract import Switch
from calibration.patches import setting

FACTORS = ("LIMIT_SURFACE", "LIMIT_SHARED", "LIMIT_SAMPLING")

RARE = "riesz.study.rare"
STATE = f"{RARE}.limit_state.LimitState"

SWITCHES = (
    Switch("probes", setting(f"{RARE}.probes.Reach.probes", lambda self, *_: self._directions[:0])),
    Switch("rival", setting(f"{STATE}._disputes", property(lambda it: 0 * it.cloud.excess))),
    Switch("exact_planes", setting(f"{RARE}.planes.Facets.is_exact", lambda self: False)),
    Switch("unresolved", setting(f"{STATE}._unresolved", lambda self: 0.0)),
    Switch("checks", setting(f"{STATE}.checks", property(lambda self: np.ones(1000)))),
    Switch("doubt", setting(f"{RARE}.limit_state.DOUBT", 0.0)),
    Switch("warp", setting(f"{RARE}.surface.Surface.likeliest", lambda self, warps, *_: warps[0])),
    Switch("twins", setting(f"{RARE}.gaps.Gaps.twins", lambda self, rng: self.scores[:0])),
)
