"""riesz.invert on a plane: the coverage of bands and intervals, and the growth of deblurring."""

import tracemalloc

import numpy as np

import riesz
from benchmarks.harness import run_parts, table, timed
from benchmarks.inversion import covered, error
from benchmarks.inversion_problems import phantom
from riesz.operators import Convolution, Decay, Product, Radon, Recovery
from riesz.operators.grid import all_pairs

SQUARE, TIMES = ((-1, 1), (-1, 1)), (3, 1e3)
# Data come from a finer grid than any fit has.
FINE = 600


def polar(t):
    return np.hypot(*t.T), np.arctan2(t[:, 1], t[:, 0])


def terrain(t):
    """Waves of every scale, whose heights fall as in a landscape."""
    rng, total = np.random.default_rng(7), np.zeros(len(t))
    for wave in np.geomspace(2, 150, 60) * np.exp(2j * np.pi * rng.random(60)):
        total += np.cos(t @ [wave.real, wave.imag] + rng.uniform(0, 7)) / abs(wave) ** 0.7
    return total - total.min()


# Nothing was tuned on these.
IMAGES = {
    "star": lambda t: 1.0 * (polar(t)[0] < 0.55 + 0.25 * np.cos(5 * polar(t)[1])),
    "rings": lambda t: np.cos(7 * np.hypot(*(t - 0.1).T) ** 1.5) ** 2,
    "cone on a slope": lambda t: (1 - 2.5 * np.hypot(*(t + 0.2).T)).clip(0) + t[:, 0] / 4 + 0.3,
    "vessel": lambda t: np.exp(-(((t[:, 1] - 0.4 * np.sin(4 * t[:, 0])) / 0.03) ** 2)),
    "terrain": terrain,
}

# Peaks as (area, T1, T2, width in ln T), and the waits of a recovery.
ONE, TWO, SHARP = [(1, 70, 45, 0.6)], [(1, 150, 90, 0.35), (0.5, 30, 12, 0.3)], [(1, 88, 52, 0.01)]
FULL, LATE, EARLY = np.geomspace(1, 3000, 12), np.geomspace(30, 3000, 8), np.geomspace(1, 300, 8)


def blur(width):
    return Convolution(lambda u, v: np.exp(-(u * u + v * v) / (2 * width**2)), SQUARE)


def measured(operator, f, x, noise, rng):
    grid = operator.grid(FINE, degree=1)
    y = operator.apply(x, grid, f(grid.nodes))
    return y + noise * np.sqrt(np.mean(y**2)) * rng.standard_normal(len(y))


def images():
    """Bands at random points of five images, with 1% noise."""
    rng, rows, side = np.random.default_rng(0), [], np.linspace(-1, 1, 96)
    designs = {
        "3,000 rays": (Radon(1.0), rng.uniform([0, -1], [np.pi, 1], (3000, 2))),
        "96 × 96 blurred": (blur(0.04), all_pairs(side, side)),
    }
    for name, f in IMAGES.items():
        row = [name]
        for operator, x in designs.values():
            s = riesz.invert(operator, x, measured(operator, f, x, 0.01, rng))
            t = rng.uniform(-1, 1, (20_000, 2))
            inside = operator.support(t)
            found, truth, band = s(t)[inside], f(t)[inside], np.array(s.band(t))[:, inside]
            row += [s.grid.shape[0], error(found, truth), covered(band, truth)]
        rows.append(row)
    header = [column for name in designs for column in (f"{name}: nodes", "error", "covered")]
    table("Images that nothing was tuned on", ["image", *header], rows)


def deblurring():
    """Ellipses under a blur of 1.5 pixels, with 1% noise."""
    rng, rows = np.random.default_rng(0), []
    for size in (64, 256, 512):
        side, operator = np.linspace(-1, 1, size), blur(3 / size)
        y = measured(operator, phantom, all_pairs(side, side), 0.01, rng).reshape(size, size)
        tracemalloc.start()
        fit, s = timed(lambda: riesz.invert(operator, (side, side), y), repeats=1, warm=False)  # noqa: B023
        band, _ = timed(lambda s=s: s.band([0, 0]), repeats=1, warm=False)
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        rows.append([f"{size} × {size}", s.grid.shape[0], fit, band, peak])
    table("Deblurring", ["pixels", "nodes", "fit (s)", "band (s)", "peak (MB)"], rows)


def relaxation_table(peaks, waits, echoes, factor):
    """Return the exact data of log-normal peaks, and their area and means of ln T1 and ln T2."""
    u, y, moments = np.linspace(*np.log(TIMES), 2000), 0, np.zeros(3)
    for area, *centres, width in peaks:
        shapes = np.exp(-(((u - np.log(centres)[:, None]) / width) ** 2) / 2)
        first, second = shapes / shapes.sum(axis=1, keepdims=True)
        recovery, decay = (np.exp(-x[:, None] / np.exp(u)) for x in (waits, echoes))
        y = y + area * np.outer(1 - factor * recovery @ first, decay @ second)
        moments += area * np.array([1, first @ u, second @ u])
    return y, [moments[0], *moments[1:] / moments[0]]


def maps(runs=20):
    """T1–T2 maps with a fitted inversion factor: the runs whose interval holds the truth."""
    operator, echoes, rows = Product(Recovery(TIMES), Decay(TIMES)), np.linspace(1, 300, 110), []
    rng = np.random.default_rng(1)
    for name, peaks, waits, nonnegative in [
        ("two peaks", TWO, FULL, False),
        ("two peaks, no short waits", TWO, LATE, False),
        ("one peak, no long waits", ONE, EARLY, False),
        ("two peaks, f ≥ 0", TWO, FULL, True),
        ("a peak of a ninth of a cell, f ≥ 0", SHARP, FULL, True),
        ("one peak, no long waits, f ≥ 0", ONE, EARLY, True),
    ]:
        held = np.zeros(3, dtype=int)
        for _ in range(runs):
            y, truths = relaxation_table(peaks, waits, echoes, rng.uniform(1.6, 2))
            s = riesz.invert(
                operator, (waits, echoes), rng.normal(y, 0.002), nonnegative=nonnegative
            )
            found = s.integral(), *(s.mean(lambda T, i=i: np.log(T[:, i])) for i in (0, 1))
            held += [
                low <= true <= high for (_, (low, high)), true in zip(found, truths, strict=True)
            ]
        rows.append([name, *held.tolist()])
    table(f"Maps, of {runs} runs", ["map", "area", "mean ln T1", "mean ln T2"], rows)


def main(parts=()):
    run_parts({part.__name__: part for part in [images, deblurring, maps]}, parts)
