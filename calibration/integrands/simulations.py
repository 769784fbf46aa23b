"""Small differential equations with uncertain coefficients.

The integrand is the discrete solver itself, so its discretization error is no part of the truth's.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy import stats

from calibration.integrands.integrand import Form, Function
from calibration.integrands.laws import NORMAL, dimension
from calibration.integrands.means import gauss_mean

STEPS = 24  # of Runge and Kutta's method
ORDERS = {2: 24, 3: 14, 4: 9}  # of the reference's Gauss rule, by the number of inputs
BAR_ELEMENTS = 48
PLATE_CELLS = 5  # along each side


def predator_prey(rng: Generator) -> Form:
    """The prey in Lotka and Volterra's equations, after about half a cycle."""
    nominal, duration = rng.uniform(0.7, 1.4, 4), rng.uniform(2, 4)
    start = np.log([[rng.uniform(1.3, 2)], [rng.uniform(0.5, 1)]])

    def model(factors):
        birth, predation, death, conversion = (nominal * factors).T

        def slope(logs):
            prey, predators = np.exp(logs)
            return np.array([birth - predation * predators, conversion * prey - death])

        return np.exp(_runge_kutta(slope, start, duration)[0])

    return _uncertain(rng, model, coefficients=4, spread=0.15)


def epidemic(rng: Generator) -> Form:
    """The infectious share in a model with a latent stage (SEIR), near the outbreak's peak."""
    nominal = np.array([rng.uniform(2, 3.5), rng.uniform(1, 2), 1, rng.uniform(0.01, 0.05)])
    duration = rng.uniform(3, 6)

    def model(factors):
        contact, onset, recovery, seeded = (nominal * factors).T

        def slope(state):
            susceptible, exposed, infectious = state
            caught, ill = contact * susceptible * infectious, onset * exposed
            return np.array([-caught, caught - ill, ill - recovery * infectious])

        return _runge_kutta(slope, np.array([1 - seeded, 0 * seeded, seeded]), duration)[2]

    return _uncertain(rng, model, coefficients=4, spread=0.2)


def bar(rng: Generator) -> Form:
    """The stretch of a hanging bar of linear elements, whose stiffness is a lognormal field.

    The elements act in series, so the stretch is a sum of lognormal terms.
    """
    modes = np.arange(1, dimension(rng, 3, 32) + 1)
    middles = (np.arange(BAR_ELEMENTS) + 0.5) / BAR_ELEMENTS
    sizes = rng.uniform(0.3, 0.9) * modes ** -rng.uniform(0.7, 2)
    field = sizes * np.cos(np.pi * np.outer(middles, modes) + rng.uniform(0, 2 * np.pi, len(modes)))
    tensions = (rng.random() + 1 - middles) / BAR_ELEMENTS
    mean = np.exp((field**2).sum(1) / 2) @ tensions
    return Form(lambda Z: np.exp(-Z @ field.T) @ tensions, [NORMAL] * len(modes), mean)


def plate(rng: Generator) -> Form:
    """The temperature at a node of a heated square of four materials, by bilinear elements."""
    side = PLATE_CELLS + 1
    element = np.array([[4, -1, -1, -2], [-1, 4, -2, -1], [-1, -2, 4, -1], [-2, -1, -1, 4]]) / 6
    stiffness = np.zeros((4, side**2, side**2))
    materials = rng.permutation(PLATE_CELLS**2).reshape(PLATE_CELLS, PLATE_CELLS) % 4
    for (row, column), material in np.ndenumerate(materials):
        nodes = row * side + column + np.array([0, 1, side, side + 1])
        stiffness[material][np.ix_(nodes, nodes)] += element
    free = np.arange(side**2).reshape(side, side)[1:-1, 1:-1].ravel()
    stiffness = stiffness[:, free][:, :, free] * rng.uniform(0.3, 3, (4, 1, 1))
    heating, probe = rng.random(len(free)), rng.integers(len(free))

    def model(factors):
        return np.linalg.solve(np.tensordot(factors, stiffness, 1), heating)[:, probe]

    return _uncertain(rng, model, coefficients=4, spread=0.4)


def _uncertain(rng: Generator, model: Function, coefficients: int, spread: float) -> Form:
    """Multiply some of the model's coefficients by random factors near 1."""
    varied = rng.permutation(coefficients)[: rng.choice(list(ORDERS))]
    laws = [_factor(rng, spread * rng.uniform(0.4, 1)) for _ in varied]

    def f(X):
        factors = np.ones((len(X), coefficients))
        factors[:, varied] = X
        return model(factors)

    return Form(f, laws, *gauss_mean(f, laws, ORDERS[len(laws)]))


def _factor(rng: Generator, spread: float):
    match rng.integers(3):
        case 0:
            return stats.lognorm(spread)
        case 1:
            return stats.uniform(loc=1 - 1.5 * spread, scale=3 * spread)
    return stats.beta(2, 3, loc=1 - 1.5 * spread, scale=4 * spread)


def _runge_kutta(slope: Callable, state: np.ndarray, duration: float) -> np.ndarray:
    step = duration / STEPS
    for _ in range(STEPS):
        first = slope(state)
        second = slope(state + step / 2 * first)
        third = slope(state + step / 2 * second)
        fourth = slope(state + step * third)
        state = state + step / 6 * (first + 2 * second + 2 * third + fourth)
    return state
