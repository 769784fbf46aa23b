"""Saving a fitted estimator, and loading it again."""

import dataclasses
from numbers import Integral
from typing import Any

from riesz import filters, kernels, measures, regression
from riesz.errors import InputError
from riesz.files.archive import read_archive, write_archive
from riesz.files.atomic import PathLike
from riesz.gaussian.path import Path
from riesz.gaussian.sites import Sites, Term
from riesz.gaussian.variances import GivenNeighbours, GivenRows, OfFeatures
from riesz.kernels.warps import AdditiveFeatures, AxisWarp, Embedding
from riesz.regression.calibration import Probabilities
from riesz.regression.forest import Forest
from riesz.regression.frames.categories import Categories, Grades
from riesz.regression.frames.dates import Dates
from riesz.regression.frames.encoding import Encoding, Unused
from riesz.regression.frames.numbers import Numbers
from riesz.regression.inputs import Inputs
from riesz.regression.learning.target import TargetWarp
from riesz.regression.migration import migrate
from riesz.regression.readout import Readout
from riesz.regression.solving.expansion import Expansion, HeldOut, Spread
from riesz.regression.solving.means import Blend, Cell, KernelSum, Patchwork
from riesz.regression.trend import Trend
from riesz.runtime.devices import to_host

ESTIMATORS = ("SpectralClassifier", "SpectralRegressor")
# What a saved model is made of, beside the exported kernels and filters. Files hold the names of
# these classes and of their fields, so a class may move, but a renamed one must keep its key.
PARTS = {
    kind.__name__: kind
    for group in (
        (Inputs, Encoding, Numbers, Dates, Categories, Grades, Unused, Probabilities),
        (AxisWarp, Embedding, AdditiveFeatures, Sites, Term),
        (Expansion, KernelSum, Cell, Patchwork, Blend, Path),
        (HeldOut, Spread, GivenRows, GivenNeighbours, OfFeatures),
        (Readout, TargetWarp, Forest, Trend),
    )
    for kind in group
}
# The measures that a `Series` kernel may be over.
MEASURES = ("Box", "Distribution", "Independent", "LogNormal", "Normal", "Uniform")


def part_named(name: str) -> Any:
    """The class that a saved model may hold under this name, or None."""
    if name in MEASURES:
        return getattr(measures, name)
    kind = PARTS.get(name) or getattr(kernels, name, None) or getattr(filters, name, None)
    return kind if dataclasses.is_dataclass(kind) else None


def save(model: Any, path: PathLike, notes: dict[str, Any] | None) -> None:
    """Store the model's options and fitted attributes, without what ties it to this machine."""
    options = model.get_params(deep=False) | {"device": "cpu", "executor": None}
    if not isinstance(options["random_state"], Integral):
        options["random_state"] = None
    fitted = {name: value for name, value in model.__getstate__().items() if name.endswith("_")}
    fitted["notes_"] = fitted.get("notes_", {}) if notes is None else notes
    kind = next(name for name in ESTIMATORS if isinstance(model, getattr(regression, name)))
    write_archive(path, {"estimator": kind, "options": options, "fitted": fitted}, part_named)


def on_host(value: Any) -> Any:
    """A copy of nested dataclasses and tuples in which no array is on a GPU."""
    if isinstance(value, tuple):
        return tuple(map(on_host, value))
    if dataclasses.is_dataclass(value) and not isinstance(value, kernels.Kernel | type):
        names = [field.name for field in dataclasses.fields(value) if field.init]
        return dataclasses.replace(value, **{name: on_host(getattr(value, name)) for name in names})
    return to_host(value)


def load(path: PathLike) -> Any:
    """Read a model that `save` wrote. It predicts on the CPU, wherever it was fitted.

    The file holds arrays and JSON only, so loading it runs none of its contents.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    SpectralRegressor or SpectralClassifier

    Examples
    --------
    >>> import tempfile, riesz
    >>> model = riesz.SpectralRegressor().fit([[0], [1], [2], [3]], [1, 3, 5, 7])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     model.save(f"{folder}/model.riesz")
    ...     riesz.load(f"{folder}/model.riesz").predict([[1.5]]).round(1)
    array([4.])
    """
    match read_archive(path, part_named):
        case {"estimator": str(kind), "options": dict(options), "fitted": dict(fitted)}:
            if kind in ESTIMATORS:
                model = getattr(regression, kind)(**options)
                vars(model).update(fitted)
                migrate(model)
                return model
    raise InputError(f"{path} is a riesz archive, but holds no model. Give a file from `save`.")
