"""Checks of arguments that several jobs share."""

import numpy as np

import riesz


def test_a_random_state_seeds_every_job():
    X = np.random.default_rng(0).random((40, 2))

    def results(seed):
        def state():
            return np.random.RandomState(seed)

        model = riesz.SpectralRegressor(riesz.kernels.Gaussian(), random_state=state())
        return [
            riesz.rules.lattice(8, 2, rng=state()).points[0, 0],
            riesz.integrate(np.exp, riesz.Normal(0, 1), rtol=0.1, rng=state()).estimate,
            model.fit(X, X[:, 0]).predict(X[:1])[0],
        ]

    first = results(0)
    assert first == results(0)
    assert first[0] != results(1)[0]
