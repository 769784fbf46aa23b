"""Generated tables that may be tuned on. Each kind has one difficulty."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.random import Generator

from calibration.contract import Kind
from calibration.tables import ingredients as draw
from calibration.tables.table import NEW_ROWS, Table, by_noise
from riesz import kernels


def smooth(rng: Generator, fewest: int = 10, most: int = 200) -> Table:
    X = draw.columns(rng, draw.size(rng, fewest, most))
    return Table.split(draw.in_any_units(rng, X), draw.smooth(rng, X) + draw.noise(rng, len(X)))


def large(rng: Generator) -> Table:
    """Too many rows for one block of the search, or for exact variances."""
    return smooth(rng, 520, 900)


def rough(rng: Generator) -> Table:
    """Steps, or a function that has no derivative."""
    X = draw.columns(rng, draw.size(rng, 20))
    truth = draw.rules(rng, X) if rng.random() < 0.5 else draw.waves(rng, X, order=0.5)
    return Table.split(draw.in_any_units(rng, X), truth + draw.noise(rng, len(X), most=0.3))


def labels(rng: Generator) -> Table:
    """A column of 3 to 80 labels, some of them rare, beside numbers with blanks."""
    X = draw.columns(rng, draw.size(rng, 60), 2, 4)
    count = round(draw.between(rng, 3, 80))
    codes = rng.choice(count, len(X), p=rng.dirichlet(np.full(count, 2.0)))
    y = draw.smooth(rng, X) + draw.noise(rng, count, 0.3, 1)[codes] + draw.noise(rng, len(X))
    # Large values go missing more often, so a blank says something.
    blank = rng.random(X.shape) < rng.uniform(0, 0.25) * np.where(X > 0, 1, 0.2)
    frame = pd.DataFrame(draw.in_any_units(rng, X)).mask(blank)
    return Table.split(frame.assign(label=draw.labels(codes)), y)


def numbered(rng: Generator) -> Table:
    """8 to 30 subjects with levels of their own, known only by a number that means nothing."""
    X = draw.columns(rng, draw.size(rng, 100), 1, 3)
    count = rng.integers(8, 31)
    subjects = rng.integers(count, size=len(X))
    y = draw.smooth(rng, X) + draw.noise(rng, count, 0.5, 2)[subjects] + draw.noise(rng, len(X))
    return Table.split(np.column_stack([X, subjects]), y)


def repeats(rng: Generator) -> Table:
    """Some rows were entered again, noise and all: exactly, or with slightly other inputs."""
    table = smooth(rng, 30, 120)
    count = len(table.y)
    again = rng.integers(count, size=round(count * draw.between(rng, 0.05, 1.5)))
    jitter = rng.choice([0, draw.between(rng, 1e-4, 1e-2)]) * table.X.std(axis=0)
    copies = rng.normal(table.X[again], jitter)
    return replace(table, X=np.vstack([table.X, copies]), y=np.r_[table.y, table.y[again]])


def few_clean(rng: Generator) -> Table:
    """10 to 100 points in 1 to 3 dimensions, on a grid or not, with slight noise or none.

    One truth in three is a plain formula, a line or a parabola, which can be fitted to rounding.
    """
    dim, count = rng.integers(1, 4), round(draw.between(rng, 10, 100))
    points = rng.random((count, dim))
    if rng.random() < 0.5:
        side = int(np.ceil(count ** (1 / dim)))
        points = np.indices([side] * dim).reshape(dim, -1).T / (side - 1)
    X = np.vstack([points, rng.uniform(points.min(axis=0), points.max(axis=0), (NEW_ROWS, dim))])
    noise = rng.integers(2) * draw.noise(rng, len(X), 1e-3, 3e-2)
    formula = draw.standard((X @ rng.standard_normal(dim)) ** rng.integers(1, 3))
    truth = formula if rng.random() < 1 / 3 else draw.waves(rng, draw.standard(X))
    return Table.split(X, truth + noise)


def uneven_noise(rng: Generator) -> Table:
    """The noise grows twentyfold along one column."""
    X = draw.columns(rng, draw.size(rng, 60))
    deviations = draw.between(rng, 0.015, 0.05) * 20 ** (X[:, 0].argsort().argsort() / len(X))
    y = rng.normal(draw.smooth(rng, X), deviations)
    return Table.split(draw.in_any_units(rng, X), y, by_noise(deviations))


def known_noise(rng: Generator) -> Table:
    """Each row has its own noise, which is stated for the old rows and for the new."""
    X = draw.columns(rng, draw.size(rng))
    deviations = draw.between(rng, 0.05, 0.3) * rng.lognormal(0, rng.uniform(0.4, 1), len(X))
    table = Table.split(X, rng.normal(draw.smooth(rng, X), deviations), by_noise(deviations))
    old, new = np.split(deviations, [-NEW_ROWS])
    return replace(table, facts={"noise": old}, new_noise=new)


def weights(rng: Generator) -> Table:
    """The inverse variances are given as weights. Nothing says which new rows are noisy."""
    table = known_noise(rng)
    return replace(table, weights=table.facts["noise"] ** -2, facts={}, new_noise=None, subsets={})


def batches(rng: Generator) -> Table:
    """Rows of a batch share some columns and an error. Only `groups` tells which they are."""
    X = draw.columns(rng, draw.size(rng, 80, 300), 2, 4)
    batch = (np.arange(len(X)) + NEW_ROWS - len(X)) // rng.integers(4, 13)
    batch -= batch.min()
    X[:, 1:] = X[batch, 1:]
    shared = draw.noise(rng, batch.max() + 1, 0.3, 1)[batch]
    table = Table.split(X, draw.smooth(rng, X) + shared + draw.noise(rng, len(X), most=0.2))
    return replace(table, facts={"groups": batch[:-NEW_ROWS]}, whole="new groups")


def periodic(rng: Generator) -> Table:
    """A wave of 4 to 20 turns in a numeric column, beside a trend, predicted a quarter further."""
    X = draw.columns(rng, draw.size(rng, 80), 1, 2)
    X[:, 0] = rng.random(len(X)) * np.where(np.arange(len(X)) < len(X) - NEW_ROWS, 1, 1.25)
    angles = 2 * np.pi * (draw.between(rng, 4, 20) * X[:, 0] + rng.random())
    wave = np.sin(angles) + rng.uniform(0, 0.5) * np.cos(2 * angles)
    y = wave + X @ rng.normal(0, 0.5, X.shape[1]) + draw.noise(rng, len(X), most=0.3)
    return Table.split(draw.in_any_units(rng, X), y)


def groups(rng: Generator) -> Table:
    """Each subject has its own level and slope, and the new rows are all of new subjects."""
    X = draw.columns(rng, draw.size(rng, 60), 1, 3)
    # Counting from the first new row leaves no subject on both sides.
    subjects = (np.arange(len(X)) + NEW_ROWS - len(X)) // rng.integers(4, 13)
    subjects -= subjects.min()
    levels, slopes = rng.normal(0, draw.between(rng, 0.3, 1), (2, subjects.max() + 1))
    own = levels[subjects] + slopes[subjects] * X[:, 0] / 2
    y = draw.smooth(rng, X) + own + draw.noise(rng, len(X), most=0.3)
    frame = pd.DataFrame(X).assign(subject=draw.labels(subjects))
    return replace(Table.split(frame, y), whole="new groups")


def drift(rng: Generator) -> Table:
    """Months with a trend, a season and a wandering level, forecast up to a quarter further."""
    count = round(draw.between(rng, 48, 200))
    X = draw.columns(rng, count + count // 4, 1, 2)
    months = np.arange(len(X))
    season = rng.random() * np.sin(2 * np.pi * (months / 12 + rng.random()))
    level = rng.normal(0, 2) * months / count + draw.noise(rng, len(X), 0.02, 0.2).cumsum()
    y = draw.smooth(rng, X) / 2 + season + level + draw.noise(rng, len(X), most=0.2)
    frame = pd.DataFrame(X).assign(date=pd.date_range("2000-01-01", periods=len(X), freq="MS"))
    return Table(frame[:count], y[:count], frame[count:], y[count:], whole="later dates")


def panel(rng: Generator) -> Table:
    """Daily sales of numbered shops that each drift. The next fortnight adds as many new shops."""
    shops, days = rng.integers(4, 11), rng.integers(14, 25)
    shop, day = np.indices((2 * shops, days + 14)).reshape(2, -1)
    X = draw.columns(rng, len(day), 1, 2)
    paths = draw.noise(rng, len(day), 0.02, 0.1).reshape(2 * shops, -1).cumsum(axis=1)
    levels = rng.standard_normal(2 * shops)[shop] + paths.ravel()
    y = draw.network(rng, X) / 2 + levels + rng.normal(0, 0.4, 7)[day % 7]
    y += draw.noise(rng, len(y), most=0.3)
    dates = np.datetime64("2020-03-02") + day
    frame = pd.DataFrame(X).assign(shop=rng.permutation(2 * shops)[shop], date=dates)
    known, later = shop < shops, day >= days
    old, subsets = known & ~later, {"known groups": known[later], "new groups": ~known[later]}
    return Table(frame[old], y[old], frame[later], y[later], subsets, whole="later dates")


def outliers(rng: Generator) -> Table:
    """Up to 5% of the training targets are off by 5 to 1,000 deviations. The new ones are sound."""
    table = smooth(rng, 40)
    y = table.y.copy()
    wrong = rng.choice(len(y), rng.integers(1, len(y) // 20 + 1), replace=False)
    y[wrong] += draw.between(rng, 5, 1000) * rng.choice([-1, 1], len(wrong))
    return replace(table, y=y)


def counts(rng: Generator) -> Table:
    """Poisson counts whose typical mean is between 0.5 and 50.

    In one table of three the columns are graded, so that some rows are equal by chance.
    """
    X = draw.columns(rng, draw.size(rng))
    X = X.round() if rng.random() < 1 / 3 else X
    means = draw.between(rng, 0.5, 50) * np.exp(rng.uniform(0.5, 1) * draw.smooth(rng, X))
    return Table.split(X, rng.poisson(means).astype(float), by_noise(np.sqrt(means)))


def limits(rng: Generator) -> Table:
    """The target saturates at both ends, on 5 to 30% of the rows each."""
    X = draw.columns(rng, draw.size(rng, 60))
    truth = draw.smooth(rng, X)
    low, high = np.quantile(truth, [rng.uniform(0.05, 0.3), rng.uniform(0.7, 0.95)])
    y = np.clip(truth + draw.noise(rng, len(X), most=0.2), low, high)
    return Table.split(X, y, {"between the limits": ((low < truth) & (truth < high))[-NEW_ROWS:]})


def far_out(rng: Generator) -> Table:
    """Skewed columns, with some new rows at 2 to 20 times a column's training maximum.

    Out there the truth goes on as a line, or grows only as a logarithm.
    """
    X = np.exp(rng.uniform(0.3, 1.2) * draw.columns(rng, draw.size(rng), 2, 5))
    far = np.arange(len(X)) >= len(X) - NEW_ROWS // 20
    X[far, 0] = X[:-NEW_ROWS, 0].max() * 2 * 10 ** rng.random(far.sum())
    truth = (X if rng.random() < 0.5 else np.log1p(X)) @ rng.standard_normal(X.shape[1])
    y = truth / truth[~far].std() + draw.noise(rng, len(X), most=0.3)
    return Table.split(X, y, {"far rows": far[-NEW_ROWS:]})


def given_kernel(rng: Generator) -> Table:
    """A kernel and λ that the user gives, on enough rows that the exact solve iterates."""
    X = draw.columns(rng, draw.size(rng, 5050, 5300), 5, 8)
    table = Table.split(X, draw.smooth(rng, X) + draw.noise(rng, len(X)))
    kernel = kernels.Matern(1.5, draw.between(rng, 1.5, 4))
    ridge = draw.between(rng, 0.01, 0.3)
    return replace(table, options={"kernel": kernel, "regularization": ridge / len(table.y)})


def two_targets(rng: Generator) -> Table:
    """One target with interactions and one without, each of its own columns."""
    X = draw.columns(rng, draw.size(rng, 40), 4, 6)
    truths = draw.waves(rng, X[:, :2]), draw.main_effects(rng, X[:, 2:])
    return Table.split(X, np.column_stack([truth + draw.noise(rng, len(X)) for truth in truths]))


KINDS = (
    *(Kind(make.__name__, make) for make in (smooth, large, rough, labels, numbered, repeats)),
    *(Kind(make.__name__, make) for make in (few_clean, periodic, outliers, far_out)),
    *(Kind(make.__name__, make) for make in (groups, batches, drift, panel)),
    *(Kind(make.__name__, make) for make in (uneven_noise, known_noise, weights, counts, limits)),
    *(Kind(make.__name__, make) for make in (two_targets, given_kernel)),
)
