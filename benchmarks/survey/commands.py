"""Each command as a new process, beside one that only imports the libraries that it needs."""

import shlex

import numpy as np
import pandas as pd

from benchmarks.survey import Job, decay, rows
from benchmarks.survey.regression import fitted, noisy
from riesz import SpectralRegressor

INPUTS = " ".join(f"-i {name}=uniform(0,1)" for name in "abcd")


def samples(n):
    return pd.DataFrame(rows(n), columns=list("abcd"))


def runs(n):
    return samples(n).assign(y=noisy(rows(n)))


def curve(n):
    return pd.DataFrame(np.column_stack(decay(n)), columns=["time", "signal"])


def new_rows(n):
    fitted(SpectralRegressor).save("model.riesz")
    return samples(n)


def command(line, unit, sizes, imports, table=None):
    """A job whose call is a list: the arguments of a new Python process."""

    def make(n):
        if table:
            table(n).to_csv("in.csv", index=False)
        return ["-m", "riesz", *shlex.split(line.format(n=n))]

    def floor(n):
        return ["-c", f"import {imports}"]

    return Job(f"riesz {line.split()[0]}", unit, sizes, make, f"import {imports}", floor)


JOBS = [
    command("demo --plot demo.png", "run", (1, 1, 1), "sklearn.base, matplotlib.pyplot"),
    command(
        f"integrate a*b+c^d {INPUTS} --rtol 0 --max-evals {{n}}",
        "points",
        (64, 2**17, 2**20),
        "scipy.linalg",
    ),
    command(
        f"design {INPUTS} -n {{n}} -o design-{{n}}.csv", "rows", (8, 10_000, 100_000), "pandas"
    ),
    command(f"mean in.csv {INPUTS}", "rows", (16, 5000, 50_000), "pandas, scipy.linalg", runs),
    command("fit in.csv -t y -o out.riesz", "rows", (20, 150, 1500), "pandas, sklearn.base", runs),
    command(
        "predict model.riesz in.csv -o out.csv",
        "rows",
        (1, 5000, 50_000),
        "pandas, sklearn.base",
        new_rows,
    ),
    command(
        "invert in.csv --operator decay --nonnegative",
        "rows",
        (20, 10_000, 100_000),
        "pandas, scipy.linalg",
        curve,
    ),
    command("lattice -n {n} -d 16 --importance 0.1", "points", (8, 2**17, 2**20), "scipy.fft"),
    command(
        "compress in.csv -n 16 -o out.csv",
        "rows",
        (50, 10_000, 100_000),
        "pandas, scipy.linalg",
        samples,
    ),
]
