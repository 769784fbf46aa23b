"""Tables, on which the regressor's predictions and their intervals are judged."""

from calibration.contract import Job
from calibration.tables import open_kinds, real, sealed_kinds
from calibration.tables.switches import SWITCHES

JOB = Job(
    name="tables",
    kinds=(*open_kinds.KINDS, *sealed_kinds.KINDS, *real.kinds()),
    switches=SWITCHES,
    factors=("OPTIMISM", "MOST_OPTIMISM"),
    seeds={"report": 35, "calibrate": 70, "ablate": 5},
)
