"""riesz predict"""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Argument

import riesz
from riesz import files
from riesz.checks import Array, as_confidence
from riesz.cli.options import Confidence, Output, Seed, command
from riesz.cli.outputs import check_outputs
from riesz.cli.reading import Reading, TableFile
from riesz.cli.report import Report
from riesz.errors import InputError
from riesz.files.names import unused
from riesz.phrases import count, percent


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
    from riesz.cli.features import for_predict
    from riesz.regression.frames.cells import CellError

    check_outputs(output, inputs=(model_file, path))
    as_confidence(confidence)
    model = riesz.load(model_file)
    table = reading.read(path, *model.used_columns_)
    X = for_predict(model, table)
    try:
        added = _predictions(model, X, model.notes_.get("targets"), confidence)
    except CellError as error:
        place = f"{table.source}, line {table.lines[error.row]}, column {error.column!r}"
        assert not isinstance(X, np.ndarray)  # Only the cells of a frame raise this.
        cell = str(X[error.column].iloc[error.row])
        option = " Or give --dates day-first or month-first." * ("month" in error.complaint)
        raise InputError(f"{place}: {cell[:60]!r} {error.complaint}{option}") from None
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
