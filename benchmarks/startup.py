"""Waiting times: the help, the import, a first job in a new process, and a large table."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.harness import peer, run_parts, table, timed

README = Path(__file__).resolve().parents[1] / "README.md"
# For the call that marks each of the README's examples: a peer, and the same job done with it.
PEERS = {
    "riesz.integrate(": (
        "QMCPy, CubQMCNetG",
        """
import numpy as np, qmcpy
from scipy import stats

inputs = [stats.norm(10, 1), stats.uniform(1.9, 0.2), stats.lognorm(0.1)]

def deflection(u):
    x = [law.ppf(u[..., j]) for j, law in enumerate(inputs)]
    return x[0] * x[1] ** 3 / np.sqrt(x[2])

f = qmcpy.CustomFun(qmcpy.Uniform(qmcpy.DigitalNetB2(3, seed=0)), deflection)
print(qmcpy.CubQMCNetG(f, abs_tol=0, rel_tol=1e-5).integrate()[0])
""",
    ),
    "riesz.SpectralRegressor(": (
        "scikit-learn, KernelRidge on a 5 × 5 grid",
        """
import numpy as np
from sklearn.datasets import load_diabetes
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV

X, y = load_diabetes(return_X_y=True)
grid = {"alpha": np.logspace(-4, 0, 5), "gamma": np.logspace(-2, 2, 5)}
print(GridSearchCV(KernelRidge(kernel="rbf"), grid).fit(X[:400], y[:400]).predict(X[400:403]))
""",
    ),
    "riesz.invert(": (
        "scikit-learn, non-negative Ridge at one λ",
        """
import numpy as np
from sklearn.linear_model import Ridge

x = np.linspace(0.5, 300, 400)
y = np.exp(-x / 3) + np.exp(-x / 60) + np.random.default_rng(0).normal(0, 0.002, 400)
A = np.exp(-x[:, None] / np.geomspace(0.1, 1e3, 100))
print(Ridge(1e-3, positive=True, fit_intercept=False).fit(A, y).coef_)
""",
    ),
}


def seconds(*arguments, repeats):
    """The least time of a new Python process, each with an empty compile cache."""

    def run():
        with tempfile.TemporaryDirectory() as folder:
            caches = {"NUMBA_CACHE_DIR": folder}
            subprocess.run(
                [sys.executable, *arguments],
                cwd=folder,
                env=os.environ | caches,
                check=True,
                capture_output=True,
            )

    return timed(run, repeats=repeats)[0]


def start():
    floor = seconds("-c", "import scipy.linalg", repeats=7)
    commands = {
        "riesz --help": ("-m", "riesz", "--help"),
        "riesz fit --help": ("-m", "riesz", "fit", "--help"),
        "import riesz": ("-c", "import riesz"),
    }
    times = {name: seconds(*arguments, repeats=7) for name, arguments in commands.items()}
    rows = [(name, ours, floor, ours / floor) for name, ours in times.items()]
    table("Starting", ("", "seconds", "import scipy.linalg", "ours / theirs"), rows)


def examples():
    """The README's examples, imports included."""
    peer("qmcpy")
    blocks = re.findall(r"```python\n(.*?)```", README.read_text(encoding="utf-8"), re.DOTALL)
    rows = []
    for call, (name, script) in PEERS.items():
        example = next(block for block in blocks if call in block)
        ours, theirs = (seconds("-c", code, repeats=2) for code in (example, script))
        rows.append((call.strip("("), ours, name, theirs, ours / theirs))
    table("A first job", ("example", "seconds", "peer", "seconds", "ours / theirs"), rows)


def tables():
    """A million rows, beside pandas, which is told the layout and the dates."""
    import pandas as pd

    from riesz import files

    def ours(path):
        found = files.read_table(path)
        return found.frame({name: found.kind(name) for name in found.names})

    rng, count, rows = np.random.default_rng(0), 10**6, []
    numbers = pd.DataFrame(rng.normal(size=(count, 6)).round(6), columns=list("abcdef"))
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 2000, count), "D")
    mixed = numbers.assign(town=rng.choice(["Ely", "Zürich", "Bath, UK"], count), day=days)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for name, frame in (("6 numbers", numbers), ("6 numbers, a label, a date", mixed)):
            frame.to_csv(path, index=False)
            dates = ["day"] if "day" in frame else []
            mine, _ = timed(lambda: ours(path), repeats=2, warm=False)
            theirs, _ = timed(lambda d=dates: pd.read_csv(path, parse_dates=d), repeats=2)
            rows.append((name, mine, theirs, mine / theirs))
    table("Reading a million rows", ("columns", "seconds", "pandas", "ours / theirs"), rows)


def main(parts=()):
    run_parts({"start": start, "examples": examples, "tables": tables}, parts)
