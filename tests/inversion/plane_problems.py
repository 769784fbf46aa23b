"""Images and relaxation maps with known answers."""

import numpy as np

TIMES = (3, 1e3)
# Peaks as (area, T1, T2, width in ln T), and the waits of a recovery.
TWO, SHARP = [(1, 150, 90, 0.35), (0.5, 30, 12, 0.3)], [(1, 88, 52, 0.01)]
FULL, LATE, EARLY = np.geomspace(1, 3000, 12), np.geomspace(30, 3000, 8), np.geomspace(1, 300, 8)


def blobs(t):
    """Smooth hills in the unit disc."""
    hills = [(1.0, -0.3, 0.2, 0.2), (0.7, 0.35, -0.1, 0.1), (0.5, 0.0, -0.5, 0.06)]
    return sum(h * np.exp(-((t - [u, v]) ** 2).sum(axis=1) / (2 * w**2)) for h, u, v, w in hills)


def star(t):
    return 1.0 * (np.hypot(*t.T) < 0.55 + 0.25 * np.cos(5 * np.arctan2(t[:, 1], t[:, 0])))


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
