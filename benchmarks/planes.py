"""riesz.invert on a plane: tomography beside LSQR, and how the cost of deblurring grows."""

import time
import tracemalloc

import numpy as np
from scipy.ndimage import gaussian_filter

import riesz
from benchmarks.harness import run_parts, table
from benchmarks.inversion import HEADER, compared
from benchmarks.inversion_peers import best_lsqr
from riesz.operators import Convolution

# The standard deviation of the blur, in pixels.
BLUR = 1.5


def tomography():
    table("Tomography", HEADER, compared("tomography", 8, {"LSQR, best grid and step": best_lsqr}))


def deblurring():
    """A disc with a square hole, under 1% noise. Times are processor times."""
    rng, rows = np.random.default_rng(0), []
    for size in (64, 256, 512):
        side, width = np.linspace(-1, 1, size), 2 * BLUR / (size - 1)
        u, v = np.meshgrid(side, side, indexing="ij")
        image = 1.0 * (np.hypot(u, v) < 0.8) - 0.6 * (np.maximum(abs(u - 0.2), abs(v)) < 0.25)
        y = rng.normal(gaussian_filter(image, BLUR), 0.01)
        operator = Convolution(
            lambda u, v, width=width: np.exp(-(u * u + v * v) / (2 * width**2)), ((-1, 1), (-1, 1))
        )
        tracemalloc.start()
        start = time.process_time()
        s = riesz.invert(operator, (side, side), y)
        fitted = time.process_time()
        s.band([0, 0])
        seconds = fitted - start, time.process_time() - fitted
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        rows.append([f"{size} × {size}", s.grid.shape[0], *seconds, peak])
    table("Deblurring", ["pixels", "nodes", "fit (s)", "band (s)", "peak (MB)"], rows)


def main(parts=()):
    run_parts({part.__name__: part for part in [tomography, deblurring]}, parts)
