"""Inverse problems: random functions under every operator, with every kind of noise."""

from calibration.contract import Job
from calibration.inverse.kinds import KINDS
from calibration.inverse.replay import FACTORS
from calibration.inverse.switches import SWITCHES

JOB = Job("inverse", KINDS, SWITCHES, FACTORS, seeds={"report": 8, "calibrate": 10, "ablate": 3})
