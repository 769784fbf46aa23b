"""A slice through a photoelectron cloud: every row of its image is inverted at once.

python examples/abel_image.py O2-ANU1024.txt.bz2 [figure.png]
"""

import sys

import numpy as np
from scipy.signal import find_peaks

import riesz


def read(path):
    """The right half of the image, whose axis of symmetry is its middle column."""
    image = np.loadtxt(path)
    return image[:, image.shape[1] // 2 :]


def invert(half):
    """The slice, with the shape of the half image."""
    pixels = np.arange(half.shape[1])
    return riesz.invert(riesz.operators.Abel(len(pixels)), pixels, half.T)(pixels).T


def rings(section):
    """The radii, in pixels, at which the intensity summed over all angles peaks."""
    rows, columns = np.indices(section.shape)
    radius = np.hypot(rows - len(section) // 2, columns).round().astype(int)
    speeds = np.bincount(radius.ravel(), (section * columns).ravel())[: section.shape[1]]
    return find_peaks(speeds, prominence=0.1 * speeds.max())[0]


def main(path, figure=None):
    section = invert(read(path))
    print("rings at", rings(section).tolist(), "pixels")
    if figure:
        import matplotlib.pyplot as plt

        whole = np.hstack([section[:, :0:-1], section])
        plt.imsave(figure, whole, vmin=0, vmax=np.quantile(whole, 0.995))


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
