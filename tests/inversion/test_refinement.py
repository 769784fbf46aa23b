"""The estimate of a grid's error, against the error of a known function."""

import numpy as np
import pytest

from riesz.inversion.refinement import grid_error, halved
from tests.inversion import test_invert as line
from tests.inversion import test_plane as plane


@pytest.mark.parametrize("operator", [line.BLUR, plane.BLUR], ids=["line", "plane"])
def test_richardsons_estimate_has_the_size_of_the_true_error(operator):
    def f(t):
        return np.sin(5 * t.reshape(len(t), -1)).prod(axis=1, keepdims=True)

    grid, fine = operator.grid(33, degree=1), operator.grid(129, degree=1)
    basis = grid.basis(fine.nodes)
    values = np.linalg.solve((basis.T @ basis).toarray(), basis.T @ f(fine.nodes))
    true = np.std(basis @ values - f(fine.nodes))
    # The nodes hold the extremes of the error between them, so the estimate is on the safe side.
    assert 1 < np.std(grid_error(grid, values, halved(operator, 33, degree=1))) / true < 3
