"""Saving a study, and loading it again. The file holds the runs, from which all is fitted anew."""

from typing import Any

import numpy as np

from riesz.files.archive import read_archive, write_archive
from riesz.files.atomic import PathLike
from riesz.measures import stored
from riesz.study.experiment import Experiment
from riesz.study.rare.draws import Draws
from riesz.study.runs.table import ADDED, RunTable

KEY = "study"


def save(experiment: Experiment, path: PathLike, notes: dict[str, Any], outputs: Any) -> None:
    """The names of the fields here never change, and a new one needs a default in `load`."""
    coarse = experiment.coarse
    fields = {
        "inputs": experiment.measure,
        "names": experiment.measure.names,
        "seed": experiment.seed,
        "confidence": experiment.confidence,
        "vectorized": experiment.options["vectorized"],
        **_of_table(experiment.table),
        "cheap": coarse and {"cost": coarse.run_cost, **_of_table(coarse.table)},
        "suggested": experiment.suggested,
        "proposed": experiment.proposed,
        "draws": [draws._asdict() for draws in experiment.memory.draws.values()],
        "settled": experiment.settled,
        "notes": notes,
        "outputs": outputs,
    }
    write_archive(path, {KEY: fields}, stored.take_apart)


def load(path: PathLike) -> tuple[Experiment, dict[str, Any], Any]:
    """The experiment, without a model, the notes, and the names of the outputs."""
    fields = read_archive(path, lambda _, name, parts: stored.put_together(name, parts))[KEY]
    measure = fields["inputs"]
    measure.names = fields["names"]
    options = {"vectorized": fields["vectorized"], "executor": None, "checkpoint": None}
    experiment = Experiment(None, measure, 0, fields["confidence"], None, **options)
    experiment.seed, experiment.suggested = fields["seed"], fields["suggested"]
    experiment.proposed = fields.get("proposed", experiment.proposed)
    for draws in fields.get("draws", ()):
        experiment.memory.record(Draws(**draws))
    experiment.settled = fields.get("settled", {})
    experiment.table = _table(fields, experiment)
    if cheap := fields.get("cheap"):
        experiment.add_coarse(None, cheap["cost"]).table = _table(cheap, experiment)
    return experiment, fields["notes"], fields.get("outputs")


def _of_table(table: RunTable) -> dict[str, Any]:
    arrays = {"points": table.points, "values": table.values, "places": table.places}
    return arrays | {"reasons": table.reasons.tolist()}


def _table(fields: dict[str, Any], experiment: Experiment) -> RunTable:
    reasons = np.array(fields["reasons"], object)
    # The numbers are those of the design that was, so only points that are still on it keep theirs.
    points, places = fields["points"], fields["places"].copy()
    if (on := places >= 0).any():
        kept = experiment.design.holds(points[on], places[on])
        places[on] = places[on] if kept else ADDED
    return RunTable(points, fields["values"], reasons, places)
