import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from riesz import InputError
from riesz.points.base2 import BITS, DigitalSequence
from riesz.points.random import RandomSequence
from riesz.points.sobol import MAX_DIM, sobol


@pytest.mark.parametrize(("dim", "columns"), [(1, 22), (40, 21), (MAX_DIM, 7)])
def test_direction_numbers_are_scipys(dim, columns):
    """In SciPy's Gray-code order, point 2^(k+1) - 1 is column k."""
    theirs, ours = stats.qmc.Sobol(dim, scramble=False, bits=32), sobol(dim, scramble=False)
    for k in range(columns):
        theirs.fast_forward(2 ** (k + 1) - 1 - theirs.num_generated)
        assert np.array_equal(ours.columns[k] / 2**BITS, theirs.random(1)[0])


@pytest.mark.parametrize("start", [0, 256, 2**39])
def test_aligned_blocks_are_nets_after_scrambling(start):
    x, y = sobol(2, rng=1).points(start, start + 256).T
    for k in range(9):
        cells = (x * 2**k).astype(int) * 2 ** (8 - k) + (y * 2 ** (8 - k)).astype(int)
        assert len(set(cells)) == 256


def test_each_scrambled_point_is_uniform():
    draws = np.array([sobol(2, rng=seed).points(5, 6)[0] for seed in range(300)])
    assert min(stats.kstest(column, "uniform").pvalue for column in draws.T) > 1e-3


@pytest.mark.parametrize("sequence", [sobol(300, rng=0), RandomSequence(300, seed=0)])
@settings(max_examples=25, deadline=None)
@given(start=st.integers(0, 600), length=st.integers(1, 400))
def test_any_range_gives_the_same_points_on_any_worker(sequence, start, length):
    part = pickle.loads(pickle.dumps(sequence)).coordinates(start, start + length)
    assert np.array_equal(part, sequence.coordinates(0, 1000)[:, start : start + length])


def test_random_tiles_are_independent_and_uniform():
    U = RandomSequence(2, seed=3).coordinates(0, 2**17)
    assert len(np.unique(U)) == U.size
    assert stats.kstest(U.ravel(), "uniform").pvalue > 1e-3


def test_the_extreme_digits_stay_inside_the_cube():
    ones = np.full((1, 1), 2**BITS - 1, np.uint64)
    points = DigitalSequence(ones, np.zeros(1, np.uint64)).points(0, 2)
    assert points.ravel().tolist() == [2.0**-53, 1 - 2.0**-53]


def test_limits_are_refused():
    with pytest.raises(InputError, match="21,201"):
        sobol(MAX_DIM + 1)
    with pytest.raises(InputError, match=r"2\^40"):
        sobol(1).points(2**40, 2**40 + 1)
