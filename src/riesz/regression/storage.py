"""Saving a fitted estimator, and loading it again."""

import dataclasses
from numbers import Integral
from typing import Any

from riesz import kernels, regression
from riesz.errors import InputError
from riesz.files.archive import read_archive, write_archive
from riesz.files.atomic import PathLike
from riesz.regression.former_names import renamed_model, renamed_part
from riesz.regression.migration import migrate
from riesz.regression.vocabulary import ATTRIBUTES, TASKS, put_together, take_apart
from riesz.runtime.devices import to_host


def save(model: Any, path: PathLike, notes: dict[str, Any] | None) -> None:
    """Store the model's options and fitted attributes, without what ties it to this machine."""
    tree = _contents(model)
    if notes is not None or "notes_" not in tree["fitted"]:
        tree["fitted"]["notes_"] = notes or {}
    write_archive(path, tree, take_apart)


def _contents(model: Any) -> dict[str, Any]:
    options = model.get_params(deep=False) | {"device": "cpu", "executor": None}
    if not isinstance(options["random_state"], Integral):
        options["random_state"] = None
    fitted = {name: value for name, value in model.__getstate__().items() if name.endswith("_")}
    fitted["estimators_"] = [_contents(own) for own in model.estimators_]
    stored = {attribute: name for name, attribute in ATTRIBUTES.items()}
    fitted = {stored.get(name, name): value for name, value in fitted.items()}
    task = next(task for task in TASKS if isinstance(model, getattr(regression, TASKS[task])))
    return {"task": task, "options": options, "fitted": fitted}


def on_host(value: Any) -> Any:
    """A copy of nested dataclasses and tuples in which no array is on a GPU."""
    if isinstance(value, tuple):
        return tuple(map(on_host, value))
    if dataclasses.is_dataclass(value) and not isinstance(value, kernels.Kernel | type):
        names = [field.name for field in dataclasses.fields(value) if field.init]
        return dataclasses.replace(value, **{name: on_host(getattr(value, name)) for name in names})
    return to_host(value)


def load(path: PathLike) -> Any:
    """Read a model that `save` wrote. It predicts on the CPU, wherever it was fitted."""
    match renamed_model(read_archive(path, build_part)):
        case {"task": str(task), "options": dict(options), "fitted": dict(fitted)} if task in TASKS:
            model = _model(task, options, fitted)
            migrate(model)
            return model
    raise InputError(f"{path} is a riesz archive, but holds no model. Give a file from `save`.")


def _model(task: str, options: dict[str, Any], fitted: dict[str, Any]) -> Any:
    model = getattr(regression, TASKS[task])(**options)
    vars(model).update({ATTRIBUTES.get(name, name): fitted[name] for name in fitted})
    model.estimators_ = tuple(_model(**own) for own in model.estimators_)
    return model


def build_part(version: int, name: str, fields: dict[str, Any]) -> Any:
    """Return a part that a file of this format holds."""
    if version < 3:
        name, fields = renamed_part(name, fields)
    return put_together(name, fields)
