import numpy as np

from riesz.points import random


def test_the_compiled_loop_gives_numpys_numbers(monkeypatch):
    sequence = random.RandomSequence(3, seed=5)
    expected = sequence.coordinates(100, 70_000)
    monkeypatch.setattr(random, "WORTH_COMPILING", 0)
    assert np.array_equal(sequence.coordinates(100, 70_000), expected)
