"""Opening any file that a `save` method wrote."""

from typing import Any

from riesz.files.archive import holds
from riesz.files.atomic import PathLike


def load(path: PathLike) -> Any:
    """Read a model or a study that `save` wrote.

    The file holds arrays and JSON only, so loading it runs none of its contents. A regressor or
    classifier predicts on the CPU, wherever it was fitted. A study has everything but its model.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    SpectralRegressor, SpectralClassifier or Study

    Examples
    --------
    >>> import tempfile, riesz
    >>> model = riesz.SpectralRegressor().fit([[0], [1], [2], [3]], [1, 3, 5, 7])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     model.save(f"{folder}/model.riesz")
    ...     riesz.load(f"{folder}/model.riesz").predict([[1.5]]).round(1)
    array([4.])
    """
    # Each job is imported only for its own files, since either takes about a second.
    if holds(path, "study"):
        from riesz.study.study import Study

        return Study.load(path)
    from riesz.regression import storage

    return storage.load(path)
