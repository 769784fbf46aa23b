"""The T2 spectrum of a rock from raw, unphased CPMG echoes.

python examples/nmr_decay.py CPMG_bunter.txt [figure.png]
"""

import re
import sys
from pathlib import Path

import riesz
from riesz.files import read_table


def read(path):
    """Times in ms, and complex signals in units of volume, from a GIT Systems export."""
    table = read_table(path, tell=lambda note: None)
    calibration = re.search(r"^Calibration=(\S+)", Path(path).read_text(), re.MULTILINE)
    signal = table.numbers("Real") + 1j * table.numbers("Imaginary")
    return table.numbers("X"), signal * float(calibration[1])


def invert(time, signal):
    return riesz.invert(riesz.operators.Decay((0.1, 1e4)), time, signal, nonnegative=True)


def main(path, figure=None):
    s = invert(*read(path))
    print(s)
    print("T2 log mean (ms)     ", s.log_mean())
    print("volume               ", s.integral())
    print("free fluid, T2 > 33 ms", s.integral(lambda T: T > 33))
    if figure:
        s.plot().figure.savefig(figure)


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
