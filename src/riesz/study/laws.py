"""The probability law that a measure stands for in a study."""

from copy import copy

from riesz.errors import InputError
from riesz.measures import Box, Independent, Measure, Uniform, Unnormalized


def as_law(measure: Measure) -> Measure:
    """The measure, with the uniform law in place of each `Box`."""
    if isinstance(measure, Unnormalized):
        raise InputError(
            "inputs is Unnormalized, which gives no way to draw points. Run a sampler, and pass "
            "Empirical(draws)."
        )
    if isinstance(measure, Box) and not measure.bounded:
        raise InputError(
            f"{measure!r:.200} has an infinite end, so it is no probability law. Give that input a "
            "distribution, or use integrate."
        )
    if isinstance(measure, Box):
        law: Measure = Uniform(measure.lower, measure.upper)
    elif isinstance(measure, Independent):
        law = Independent([as_law(part) for part in measure.parts])
    else:
        law = copy(measure)
    law.names = measure.names
    return law
