"""riesz fit"""

from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Option

import riesz
from riesz import files
from riesz.checks import Array
from riesz.cli.app import say
from riesz.cli.options import (
    Column,
    Filter,
    Output,
    Plot,
    Regularization,
    Seed,
    command,
    number_or_name,
)
from riesz.cli.outputs import check_outputs, draw
from riesz.cli.reading import Reading, TableFile, find_columns, rows_with_values
from riesz.cli.report import Report, attributes
from riesz.errors import InputError
from riesz.files.names import MOST_LISTED, listing
from riesz.files.numbers import find_clock, is_number
from riesz.phrases import count

# The time for the importances grows as the square of the columns, and here passes that of the fit.
MOST_RANKED = 1000


@command
def fit(
    path: TableFile,
    target: Annotated[
        list[str],
        Column("--target", "-t", help="What to predict; repeat for several."),
    ],
    reading: Reading,
    output: Annotated[Path | None, Output(help="Save the model here.")] = None,
    ignore: Annotated[list[str] | None, Column(help="Leave this out.")] = None,
    categories: Annotated[
        list[str] | None, Column(help="Take these cells as labels, not numbers.")
    ] = None,
    groups: Annotated[
        str | None, Column(help="The patient, site or batch, if the model is for new ones.")
    ] = None,
    time: Annotated[
        str | None, Column(help="The date or the order, if the model is for later rows.")
    ] = None,
    holdout: Annotated[
        float,
        Option(
            min=0,
            max=0.5,
            metavar="SHARE",
            help="Rows to score on, in a fit of its own; 0 skips it.",
        ),
    ] = 0.2,
    filter: Filter = "tikhonov",
    regularization: Regularization = "auto",
    plot: Plot = None,
    seed: Seed = 0,
) -> Report:
    """Learn to predict a column from the others, which may hold categories, dates and blanks.

    A target of text is classified. The saved model is fitted on every row.

    \b
    Example:
      riesz fit houses.csv --target price -o model.riesz
    """
    from riesz.cli.features import for_fit, remember
    from riesz.cli.scoring import held_out_scores

    check_outputs(output, plot=plot, inputs=(path,))
    table = reading.read(path, *target)
    targets, ignored, labelled = (
        find_columns(table, part) for part in (target, ignore, categories)
    )
    y, filled = _targets(table, targets, labelled)
    rows = rows_with_values(table, filled, " or ".join(map(repr, targets)))
    asked = {key: table.find(name) for key, name in (("groups", groups), ("time", time)) if name}
    for key, name in asked.items():
        if name in targets:
            raise InputError(f"{name!r} is the target. Give another column for --{key}.")
        if len(blank := table.lines[rows & (table.text(name) == "").to_numpy()]):
            raise InputError(f"{path}, line {blank[0]}: {name!r} is blank. Fill it in for --{key}.")
    labelled += [asked["groups"]] if groups and table.kind(asked["groups"]) != "dates" else []
    names = [name for name in table.variables if name not in targets + ignored]
    if not names:
        raise InputError(f"{path} has no column to predict from, besides the target.")
    X, written = for_fit(table, names, labelled)
    X, y = X[rows], y[rows]
    classify = y.dtype == object
    model = (riesz.SpectralClassifier if classify else riesz.SpectralRegressor)(
        filter=filter, regularization=number_or_name(regularization), random_state=seed
    )
    # They may be columns that the fit is told to ignore.
    facts = {key: for_fit(table, [name], labelled)[0][name][rows] for key, name in asked.items()}
    model.fit(X, y, **facts)
    scores = held_out_scores(model, X, y, holdout, seed, facts)
    remember(model, written)
    _mention_twins(model)

    fitted = attributes(model, "columns_", "regularization_", "effective_dimension_", "solver_")
    report = Report({"target": targets, "n_rows": len(y), **fitted, "held_out": scores})
    classes = f", with the classes {listing(model.classes_, MOST_LISTED)}" if classify else ""
    report.add("Fitted", f"{', '.join(targets)} on {count(len(y), 'row')}{classes}")
    done = dict.fromkeys(table.names, "left out: it has no name, and holds row numbers or notes")
    done |= dict.fromkeys(ignored, "left out, as asked") | model.columns_
    _add_columns(report, {name: text for name, text in done.items() if name not in targets})
    if not classify:
        _add_outliers(report, table.lines[rows][model.outliers_].tolist())
    if narrow := len(names) <= MOST_RANKED:
        _add_importances(report, dict(zip(names, model.feature_importances_.tolist(), strict=True)))
    else:
        report.add("Importance", f"not computed for over {MOST_RANKED:,} columns")
    if scores:
        _add_scores(report, scores, targets, asked)
    elif holdout:
        report.add("Held out", "too few rows for a score")
    if output:
        layout = {"names": table.names, "has_header": table.has_header, "targets": targets}
        model.save(output, notes={**layout, "separator": table.separator})
    report.add("Model", str(output or "not saved; add -o model.riesz"))
    draw(partial(model.plot_effects, targets) if narrow else model.plot, plot, report)
    return report


def _targets(table: "files.Table", targets: list[str], labelled: list[str]) -> tuple[Array, Array]:
    """The targets, as numbers or as one column of labels, and which rows have them."""
    first = targets[0]
    if len(targets) == 1 and _holds_classes(table, first, first in labelled):
        cells = table.text(first)
        if cells.is_unique:
            raise InputError(f"No label of {first!r} occurs twice. Choose another --target.")
        return cells.to_numpy(object), (cells != "").to_numpy()
    y = np.column_stack([table.numbers(name, blanks_ok=True) for name in targets])
    return y if len(targets) > 1 else y[:, 0], ~np.isnan(y).any(axis=1)


def _holds_classes(table: "files.Table", name: str, as_asked: bool) -> bool:
    cells, kind = table.text(name)[:1000], table.kind(name)
    if kind == "dates" and not as_asked:
        raise InputError(f"{name!r} holds dates. Predict a number of days, or another --target.")
    # Mostly numbers with some words is a spoilt column, and `numbers` will say where.
    words = kind == "text" and cells.map(is_number).mean() < 0.5 and not find_clock(cells.tolist())
    return as_asked or words or set(cells.str.lower()) - {""} == {"true", "false"}


def _mention_twins(model: Any) -> None:
    """Name, for each column, a pair of labels that may be one label spelt in two ways."""
    from riesz.regression.frames.spellings import fold_case

    for name, column in model.inputs_.encoding.used.items():
        first: dict[str, str] = {}
        for label in getattr(column, "labels", ()):
            if (twin := first.setdefault(fold_case(label), label)) != label:
                pair = f"{twin!r} and {label!r}"
                say(f"note: In {name!r}, {pair} count as two labels. If they are one, respell it.")
                break


def _add_columns(report: Report, done: dict[str, str]) -> None:
    """Say what was done with each column, in one line for many that were treated alike."""
    alike = defaultdict(list)
    for name, text in done.items():
        alike[text].append(name)
    for text, names in alike.items():
        if len(names) > MOST_LISTED:
            report.add(f"  {len(names):,} columns", f"{text}: {listing(names)}")
        else:
            report.lines += [(f"  {name}", text) for name in names]


def _add_importances(report: Report, shares: dict[str, float]) -> None:
    report.data["importances"] = shares
    ranked = sorted(filter(shares.get, shares), key=lambda name: -shares[name])
    about = "each column's share in how the predictions vary"
    report.add("Importance", about if ranked else "none, as the predictions do not vary")
    report.lines += [(f"  {name}", f"{shares[name]:6.1%}") for name in ranked[:MOST_LISTED]]
    if rest := ranked[MOST_LISTED:]:
        report.add(f"  {len(rest):,} more", f"{sum(shares[name] for name in rest):6.1%}")


def _add_outliers(report: Report, lines: list[int]) -> None:
    report.data["outlier_lines"] = lines
    if lines:
        where = f"line{'s' * (len(lines) > 1)} {listing(list(map(str, lines)), MOST_LISTED)}"
        report.add(
            "Outliers", f"{count(len(lines), 'row')} left out of the fit and the score: {where}"
        )


def _add_scores(
    report: Report, scores: dict[str, Any], targets: list[str], asked: dict[str, str]
) -> None:
    kinds = {"groups": " of other values of {!r}", "time": " that are the last in {!r}"}
    held = count(scores["n_rows"], "row") + "".join(kinds[k].format(v) for k, v in asked.items())
    report.add("Held out", f"{held}, unseen by the fits that are scored")
    for index, name in enumerate(targets):
        which = f" ({name})" if len(targets) > 1 else ""
        for label, key in (("riesz", "model"), ("linear baseline", "linear")):
            score = scores[key]
            if "accuracy" in score:
                text = f"accuracy {score['accuracy']:.1%}"
            else:
                text = f"RMSE {score['rmse'][index]:<10.4g} R² {score['r2'][index]:.4f}"
            report.add(f"  {label}{which}", text)
