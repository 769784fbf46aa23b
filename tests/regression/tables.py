"""Generated tables that the regression tests share."""

import numpy as np
import pandas as pd

NOISE = 0.2


def wave(count, seed=0, noise=NOISE):
    """Three columns, of which two interact and one has a plain trend."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (count, 3))
    y = np.sin(3 * X[:, 0] + 2 * X[:, 1]) + X[:, 2]
    return X, y + noise * rng.standard_normal(count)


def shop(count, seed=0, noise=NOISE):
    """A data frame with an identifier, a category, a date, an ordered category and blanks."""
    rng = np.random.default_rng(seed)
    town, size = rng.integers(3, size=(2, count))
    day = pd.Timestamp("2021-01-04") + pd.to_timedelta(rng.integers(700, size=count), "D")
    price = np.where(rng.random(count) < 0.15, np.nan, rng.uniform(1, 3, count))
    frame = pd.DataFrame(
        {
            "receipt": [f"R{seed}-{i}" for i in range(count)],
            "town": np.array(["Győr", "Pécs", "Szeged"])[town],
            "day": day,
            "size": pd.Categorical.from_codes(size, ["small", "medium", "large"], ordered=True),
            "price": price,
        }
    )
    y = np.array([0, 2, 1])[town] + (day.day_of_week == 5) + size / 2 + np.nan_to_num(price, nan=-1)
    return frame, y + noise * rng.standard_normal(count)


def rms(errors):
    return float(np.sqrt(np.mean(np.square(errors))))


def visits(patients, seed=0):
    """Five visits of each patient, who has a weight and a level that no column explains."""
    rng = np.random.default_rng(seed)
    patient, dose = np.arange(patients).repeat(5), rng.random(5 * patients)
    weight, level = rng.standard_normal((2, patients))[:, patient]
    names = [f"P{number}" for number in patient]
    frame = pd.DataFrame({"patient": names, "weight": weight, "dose": dose})
    return frame, 2 * dose + weight + level + 0.1 * rng.standard_normal(len(dose))
