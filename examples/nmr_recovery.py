"""The T1 spectrum of a rock from inversion recovery, with the pulse's imperfection fitted.

python examples/nmr_recovery.py IR_bunter.txt [figure.png]

A .csv file is read as two columns: the wait and the real signal.
"""

import re
import sys
from pathlib import Path

import numpy as np

import riesz
from riesz.files import read_table


def read(path):
    """Waits and signals. Those of a GIT Systems export are complex, in units of volume."""
    if Path(path).suffix == ".csv":
        return np.loadtxt(path, delimiter=",").T
    table = read_table(path, tell=lambda note: None)
    calibration = re.search(r"^Calibration=(\S+)", Path(path).read_text(), re.MULTILINE)
    signal = table.numbers("Real") + 1j * table.numbers("Imaginary")
    return table.numbers("X"), signal * float(calibration[1])


def invert(wait, signal):
    return riesz.invert(riesz.operators.Recovery.around(wait), wait, signal, nonnegative=True)


def main(path, figure=None):
    s = invert(*read(path))
    print(s)
    print("inversion factor", round(s.operator.factor, 3))
    print("T1 log mean     ", s.log_mean())
    print("volume          ", s.integral())
    if figure:
        s.plot().figure.savefig(figure)


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
