"""riesz predict"""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Argument

import riesz
from riesz import files
from riesz.checks import Array, as_confidence
from riesz.cli.app import say
from riesz.cli.options import Confidence, Output, Seed, command
from riesz.cli.outputs import check_outputs
from riesz.cli.reading import Reading, TableFile
from riesz.cli.report import Report, count, percent
from riesz.errors import InputError
from riesz.files.names import fold_label, unused


@command
def predict(
    model_file: Annotated[Path, Argument(metavar="MODEL", help="A file from riesz fit.")],
    path: TableFile,
    reading: Reading,
    output: Annotated[Path | None, Output(help="Write the table here, not to the screen.")] = None,
    confidence: Confidence = 0.95,
    seed: Seed = 0,
) -> Report:
    """Add a model's predictions, and intervals for new values, to the columns of a table.

    Columns are matched by name, in any order. Those that the model does not use are kept too.

    \b
    Example:
      riesz predict model.riesz new.csv -o predictions.csv
    """
    check_outputs(output, inputs=(model_file, path))
    as_confidence(confidence)
    model, table = riesz.load(model_file), reading.read(path)
    notes = getattr(model, "notes_", {})
    table.conventions.last_order = notes.get("dates")
    X = _features(model, notes, table)
    added = _predictions(model, X, notes.get("targets"), confidence)
    frame = table.verbatim()
    for name, values in added.items():
        frame[unused(name, frame)] = values
    report = Report({"n_rows": len(frame), "confidence": confidence})
    if output is None:
        report.data |= added
        report.table = files.format_table(frame, like=table)
        return report
    files.write_table(frame, output, like=table)
    report.data |= {"columns": list(frame.columns[-len(added) :]), "output": str(output)}
    level = "" if hasattr(model, "classes_") else f" ({percent(confidence)} intervals)"
    report.add("Predicted", f"{count(len(frame), 'row')}, in {output}")
    report.add("Added", ", ".join(report.data["columns"]) + level)
    return report


def _features(model: Any, notes: dict[str, Any], table: "files.Table") -> Any:
    """The model's columns, each read as it was for the fit."""
    if not hasattr(model, "feature_names_in_"):  # It was fitted in Python, on a plain array.
        return np.column_stack([table.numbers(name) for name in table.variables])
    if "kinds" in notes:
        kinds = notes["kinds"]
    else:  # It was fitted in Python, on a data frame.
        used = model.used_columns_
        kinds = {name: table.kind(table.find(name, by_number=False)) for name in used}
    if notes.get("has_header", True):
        found = {n: n if n in table.names else table.find(n, by_number=False) for n in kinds}
    else:
        found = _by_position(notes["names"], notes["targets"], table)
    X = table.frame({found[name]: kind for name, kind in kinds.items()})
    if X.shape[1] < len(kinds):
        raise InputError(f"One column of {table.source} matches two of {', '.join(kinds)}.")
    X.columns = list(kinds)
    for name, known in notes.get("labels", {}).items():
        X[name] = _respelt(X[name], known)
        if len(new := X[name][~X[name].isin([*known, ""])]):
            say(f"note: {name!r} is new to the model in {count(len(new), 'row')}: {new.iloc[0]!r}.")
    for name in X.columns[(X.isna() | (X == "")).all()]:
        say(f"note: {name!r} is blank in every row.")
    return X


def _respelt(labels: Any, known: list[str]) -> Any:
    """The labels, with those that differ only slightly from one known label spelt like it."""
    counts = Counter(map(fold_label, known))
    spellings = {fold_label(label): label for label in known if counts[fold_label(label)] == 1}
    labels = labels.astype(object)
    return labels.map({label: spellings.get(fold_label(label), label) for label in set(labels)})


def _by_position(names: list[str], targets: list[str], table: "files.Table") -> dict[str, str]:
    """Match the columns of a fit without a header, whether or not the targets are there."""
    features = [name for name in names if name not in targets]
    for layout in (names, features):
        if len(layout) == len(table.names):
            return dict(zip(layout, table.names, strict=True))
    raise InputError(
        f"{table.source} has {count(len(table.names), 'column')}. The model was fitted without a "
        f"header, so it needs the same {len(features)} in order, or {len(names)} with the target."
    )


def _predictions(model: Any, X: Any, targets: list[str] | None, level: float) -> dict[str, Array]:
    predicted = model.predict(X).reshape(len(X), -1)
    targets = targets or [
        f"y{i + 1}" if predicted.shape[1] > 1 else "y" for i in range(predicted.shape[1])
    ]
    if hasattr(model, "classes_"):
        chances = zip(model.classes_, model.predict_proba(X).T, strict=True)
        probabilities = {f"probability_{label}": chance for label, chance in chances}
        return {f"{targets[0]}_predicted": predicted[:, 0], **probabilities}
    low, high = (end.reshape(len(X), -1) for end in model.predict_interval(X, level))
    return {
        f"{name}_{suffix}": values[:, index]
        for index, name in enumerate(targets)
        for suffix, values in (("predicted", predicted), ("low", low), ("high", high))
    }
