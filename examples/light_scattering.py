"""Decay rates from dynamic light scattering, fitted to g2 − 1 as measured, negative values too.

python examples/light_scattering.py alv_90deg.ASC [figure.png]
"""

import sys
from pathlib import Path

import numpy as np

import riesz


def read(path):
    """Lags in ms, and g2 − 1 averaged over both channels, from an ALV correlator's file."""
    block = Path(path).read_text("latin-1").split('"Correlation"')[1].split('"')[0]
    rows = np.loadtxt(block.strip().splitlines())
    return rows[:, 0], rows[:, 1:3].mean(axis=1)


def invert(lag, correlation):
    operator = riesz.operators.Laplace((1e-2, 1e2))
    return riesz.invert(operator, lag, correlation, nonnegative=True, squared=True)


def main(path, figure=None):
    s = invert(*read(path))
    print(s)
    print("mean decay rate (1/ms)", s.mean())
    if figure:
        s.plot().figure.savefig(figure)


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
