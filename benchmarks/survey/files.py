"""Tables and figures."""

from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from benchmarks.survey import Job, rows
from benchmarks.survey.regression import frame
from riesz import files, plots

LONG, SHEET, DRAWN = (10, 30_000, 300_000), (10, 500, 5000), (10, 2000, 20_000)


def numbers(n, width=4):
    return pd.DataFrame(rows(n, width).round(6)).add_prefix("x")


def everything(path):
    table = files.read_table(path, tell=len)
    return table.frame({name: table.kind(name) for name in table.names})


def reading(name, unit, sizes, table, peer=pd.read_csv, path="table.csv", footer=""):
    def make(reader, n):
        files.write_table(table(n), path)
        with Path(path).open("a") as file:
            file.write(footer)
        return partial(reader, path)

    return Job(
        f"read_table, {name}", unit, sizes, partial(make, everything), "pandas", partial(make, peer)
    )


def writing(name, sizes, path, method):
    def make(writer, n):
        return partial(writer, numbers(n), path)

    peer = partial(make, partial(method, index=False))
    return Job(name, "rows", sizes, partial(make, files.write_table), "pandas", peer)


def drawing(name, draw):
    def make(draw, n):
        t = np.linspace(1, 100, n)
        return lambda: plots.save(draw(t, np.sin(t)), "figure.png")

    peer = partial(make, lambda t, y: plt.plot(t, y)[0].axes)
    return Job(name, "points", DRAWN, partial(make, draw), "one line", peer)


JOBS = [
    reading("numbers", "rows", LONG, numbers),
    reading("a footer", "rows", LONG, numbers, footer="\nEnd of data\n"),
    reading("text and dates", "rows", LONG, frame, partial(pd.read_csv, parse_dates=["day"])),
    reading("100 rows", "columns", (2, 300, 3000), partial(numbers, 100)),
    reading("xlsx", "rows", SHEET, numbers, pd.read_excel, "table.xlsx"),
    writing("write_table, format_table", (10, 10_000, 100_000), "table.csv", pd.DataFrame.to_csv),
    writing("write_table, xlsx", SHEET, "table.xlsx", pd.DataFrame.to_excel),
    drawing("convergence, save", lambda t, y: plots.convergence(t, y, y - 1, y + 1)),
    drawing("regularization_path", lambda t, y: plots.regularization_path(t, y, 2)),
    drawing("weighted_points", lambda t, y: plots.weighted_points(np.column_stack([t, y]), t)),
    drawing("curve", lambda t, y: plots.curve(t, y, y - 1, y + 1)),
    drawing(
        "reconstruction", lambda t, y: plots.reconstruction(t, y, y - 1, y + 1, x=t, y=y, fitted=y)
    ),
    drawing("density_map", lambda t, y: plots.density_map(t, t[:4], np.outer(y, t[:4]))),
]
