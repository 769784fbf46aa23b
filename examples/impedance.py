"""The relaxation times and the series resistance of a circuit, from its impedance spectrum.

python examples/impedance.py Circuit3_EIS_1.z [figure.png]
"""

import sys
from pathlib import Path

import numpy as np

import riesz


def read(path):
    """Frequencies in Hz and complex impedances in Ω, from a ZPlot file."""
    rows = np.loadtxt(Path(path).read_text("latin-1").split("End Comments")[1].splitlines())
    return rows[:, 0], rows[:, 4] + 1j * rows[:, 5]


def invert(frequency, impedance):
    operator = riesz.operators.Impedance.around(frequency)
    return riesz.invert(operator, frequency, impedance, nonnegative=True, baseline="constant")


def main(path, figure=None):
    s = invert(*read(path))
    print(s)
    print("R0 (Ω)          ", s.baseline[0].round(1))
    print("R1 (Ω)          ", s.integral())
    print("τ log mean (s)  ", s.log_mean())
    if figure:
        s.plot().figure.savefig(figure)


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
