"""Generated tables that nothing is fitted to. The report and the ablation show them apart.

They mix the difficulties of the open kinds as users' tables do, on other families of functions.
Every special case thus meets a sealed table on which it could pay.
"""

import numpy as np
import pandas as pd
from numpy.random import Generator

from calibration.contract import Kind
from calibration.tables import ingredients as draw
from calibration.tables.table import NEW_ROWS, Table, by_noise


def irrelevant(rng: Generator) -> Table:
    """Two to four of 8 to 30 columns matter, and the noise has heavy tails."""
    X = draw.columns(rng, draw.size(rng, 20), 8, 30)
    truth = draw.network(rng, rng.permutation(X, axis=1)[:, : rng.integers(2, 5)])
    return Table.split(X, truth + draw.between(rng, 0.03, 0.4) * rng.standard_t(5, len(X)))


def outputs(rng: Generator) -> Table:
    """Two to four targets, each with its own columns, units and level of noise."""
    X = draw.columns(rng, draw.size(rng, 20), 3, 6)
    targets = [
        draw.network(rng, rng.permutation(X, axis=1)[:, :2]) + draw.noise(rng, len(X), 0.01)
        for _ in range(rng.integers(2, 5))
    ]
    return Table.split(X, draw.in_any_units(rng, np.column_stack(targets)))


def survey(rng: Generator) -> Table:
    """Rules on graded answers and an age, with regions, blanks, and forms that were sent twice."""
    X = draw.columns(rng, draw.size(rng, 60), 3, 6)
    X[:, 1:] = X[:, 1:].round().clip(-2, 2)
    regions = rng.integers(rng.integers(3, 9), size=len(X))
    y = draw.rules(rng, np.column_stack([X, regions])) + draw.noise(rng, len(X), 0.1)
    frame = pd.DataFrame(X).mask(rng.random(X.shape) < 0.04).assign(region=draw.labels(regions))
    count = len(X) - NEW_ROWS
    rows = np.r_[rng.integers(count, size=rng.integers(count // 2)), np.arange(len(X))]
    return Table.split(frame.iloc[rows], y[rows])


def prices(rng: Generator) -> Table:
    """Powers of skewed sizes times skewed noise. A tenth of the new rows are scaled far up."""
    logs = rng.uniform(0.3, 0.9) * draw.columns(rng, draw.size(rng), 2, 5)
    far = np.arange(len(logs)) >= len(logs) - NEW_ROWS // 10
    logs[far] += np.log(rng.uniform(3, 10, (far.sum(), 1)))
    powers = rng.dirichlet(np.ones(logs.shape[1])) * rng.uniform(0.6, 1.4)
    medians = np.exp(logs @ powers)
    y = medians * np.exp(draw.noise(rng, len(logs), most=0.4))
    # The far rows would otherwise make up much of the noisiest fifth.
    subsets = by_noise(np.where(far, np.median(medians), medians)) | {"far rows": far[-NEW_ROWS:]}
    return Table.split(np.exp(logs), y, subsets)


def sensors(rng: Generator) -> Table:
    """One of five named sensors is 3 to 10 times as noisy. All saturate, and may report −999."""
    X = draw.columns(rng, draw.size(rng, 80), 1, 4)
    sensor = rng.permutation(5)[np.arange(len(X)) % 5]
    deviations = draw.between(rng, 0.03, 0.1) * np.where(sensor == 0, draw.between(rng, 3, 10), 1)
    y = rng.normal(draw.network(rng, X), deviations)
    y = np.minimum(y, np.quantile(y, rng.uniform(0.7, 0.95)))
    if rng.random() < 0.25:
        y[rng.integers(len(X) - NEW_ROWS)] = -999
    return Table.split(pd.DataFrame(X).assign(sensor=draw.labels(sensor)), y, by_noise(deviations))


def cohorts(rng: Generator) -> Table:
    """Yearly scores of named schools. The next three years add as many schools that are new."""
    schools, years = rng.integers(8, 20), rng.integers(6, 12)
    school, year = np.indices((2 * schools, years + 3)).reshape(2, -1)
    X = draw.columns(rng, len(year), 1, 3)
    levels, slopes = rng.standard_t(5, (2, 2 * schools))[:, school] * [[0.7], [0.05]]
    y = draw.network(rng, X) + levels + slopes * year + draw.noise(rng, len(X), most=0.3)
    frame = pd.DataFrame(X).assign(school=draw.labels(school), year=2005 + year)
    known, later = school < schools, year >= years
    old, subsets = known & ~later, {"known groups": known[later], "new groups": ~known[later]}
    rows = frame[old], y[old], frame[later], y[later]
    return Table(*rows, subsets, whole="later dates", facts={"time": "year"})


def demand(rng: Generator) -> Table:
    """A daily cycle in a column of hours, whose size follows the weather."""
    X = draw.columns(rng, draw.size(rng, 150), 1, 3)
    hours = rng.uniform(0, 24 * rng.integers(5, 15), len(X))
    cycle = np.exp(rng.uniform(0.5, 2) * (np.cos(2 * np.pi * (hours / 24 + rng.random())) - 1))
    y = cycle * (3 + draw.network(rng, X)) + draw.noise(rng, len(X), most=0.3)
    return Table.split(np.column_stack([hours, X]), y)


def assays(rng: Generator) -> Table:
    """A yield that rises with a dose and then levels off, on plates, as counts of few colonies."""
    X = draw.columns(rng, draw.size(rng, 60), 2, 5)
    dose, plate = np.exp(X[:, 0]), rng.integers(rng.integers(3, 7), size=len(X))
    response = dose ** (steepness := rng.uniform(1, 3)) / (1 + dose**steepness)
    others = 0.3 * draw.network(rng, X[:, 1:]) + rng.normal(0, 0.2, plate.max() + 1)[plate]
    means = draw.between(rng, 5, 200) * response * np.exp(others)
    frame = pd.DataFrame(X[:, 1:]).assign(dose=dose, plate=draw.labels(plate))
    return Table.split(frame, rng.poisson(means).astype(float), by_noise(np.sqrt(means)))


KINDS = (
    *(Kind(make.__name__, make, sealed=True) for make in (irrelevant, outputs, survey)),
    *(
        Kind(make.__name__, make, sealed=True)
        for make in (prices, sensors, cohorts, demand, assays)
    ),
)
