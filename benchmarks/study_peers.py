"""The deviation, 99% quantile and Sobol' indices of a model, by OpenTURNS and by SALib."""

import warnings

import numpy as np

from benchmarks.harness import peer
from benchmarks.integration_chaos import fitted_chaos
from calibration.studies.reference import LEVEL, Exact, tail_net
from riesz.study.questions.levels import Tally

TAIL_POINTS = 2**14


def sparse_chaos(model, known, budget, seed):
    """The chaos gives its moments exactly. Its quantile is the model's plus their difference on
    common points, so that no error of sampling is held against it."""
    ot, dim = peer("openturns"), len(model.inputs)
    result, offset, scale = fitted_chaos(model, budget, seed)
    if result is None:
        return {
            "deviation": 0.0,
            "quantile": offset,
            "first": np.zeros(dim),
            "total": np.zeros(dim),
        }
    enumeration = result.getOrthogonalBasis().getEnumerateFunction()
    involved = np.array([list(enumeration(index)) for index in result.getIndices()]) > 0
    squares = np.array(result.getCoefficients())[:, 0] ** 2 * involved.any(1)
    shares = squares / max(squares.sum(), 1e-300)

    exact = Exact(model)
    U, weights = tail_net(exact, TAIL_POINTS)
    laws = result.getDistribution()
    X = np.hstack(
        [laws.getMarginal(j).computeQuantile(U[:, j].clip(1e-14, 1 - 1e-14)) for j in range(dim)]
    )
    theirs = offset + scale * np.array(result.getMetaModel()(ot.Sample(X)))[:, 0]
    true = model.truth + model.scale * exact.components(U)[0]
    theirs, true = (Tally(values, weights).level(1 - LEVEL) for values in (theirs, true))
    return {
        "deviation": scale * np.sqrt(squares.sum()),
        "quantile": known["quantile"].value + theirs - true,
        "first": (shares * (involved.sum(1) == 1)) @ involved,
        "total": shares @ involved,
    }


def saltelli(model, base, seed):
    """SALib's first-order and total indices, from base · (d + 2) runs."""
    dim = len(model.inputs)
    cube = {"num_vars": dim, "names": list(map(str, range(dim))), "bounds": [[0, 1]] * dim}
    U = peer("SALib.sample.sobol").sample(cube, base, calc_second_order=False, seed=seed)
    with warnings.catch_warnings(action="ignore"):
        found = peer("SALib.analyze.sobol").analyze(
            cube, Exact(model).components(U)[0], calc_second_order=False, num_resamples=2
        )
    return {"first": found["S1"], "total": found["ST"]}
