"""A T1–T2 map of a rock, from 16 recovery waits times 1,024 echoes.

python examples/nmr_map.py T1IRT2.dat [figure.png]
"""

import sys

import numpy as np

import riesz
from riesz.operators import Decay, Product, Recovery


def read(path):
    """The waits and echo times in ms, and the complex table of signals."""
    signal = np.loadtxt(path, delimiter=",").view(complex)
    waits, echoes = signal.shape
    return (np.geomspace(1, 3000, waits), 0.1 * np.arange(1, echoes + 1)), signal


def invert(times, signal):
    operator = Product(Recovery((0.3, 1e4)), Decay((0.03, 1e3)))
    return riesz.invert(operator, times, signal, nonnegative=True)


def main(path, figure=None):
    s = invert(*read(path))
    print(s)
    print("inversion factor", round(s.operator.first.factor, 3))
    print("RMS residual    ", round(np.sqrt(np.mean(s.residuals**2)), 1))
    print("mean ln(T1/T2)  ", s.mean(lambda T: np.log(T[:, 0] / T[:, 1])))
    if figure:
        s.plot().figure.savefig(figure)


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
