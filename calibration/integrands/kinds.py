"""Every kind of integrand, by family. A third of them is sealed."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from numpy.random import Generator

from calibration.integrands import (
    discrete,
    heavy,
    jumps,
    kinks,
    noise,
    oscillations,
    peaks,
    published,
    simulations,
    singularities,
    smooth,
    structured,
    tails,
)
from calibration.integrands.integrand import Form, Integrand, in_random_units

# For each family, the kinds that may be tuned on, and those that are only reported and ablated.
FAMILIES = {
    "smooth": (
        [
            *(smooth.random_field, smooth.bumps, smooth.rational, smooth.network, smooth.swirl),
            *(smooth.cubic, smooth.soft_maximum, smooth.few_inputs),
        ],
        [smooth.chirp, smooth.nested_waves, smooth.gated_growth, smooth.ratios],
    ),
    "structured": (
        [
            *(structured.product, structured.even_product, structured.pairs),
            *(structured.ridge, structured.kinked_ridge),
        ],
        [],
    ),
    "peaks": ([peaks.box_peak, peaks.wide_box, peaks.cusp, peaks.several_peaks], [peaks.shell]),
    "oscillations": (
        [oscillations.interference, oscillations.fast_sine],
        [oscillations.wave_packet],
    ),
    "kinks": ([kinks.hinges, kinks.cone, kinks.weakest_link], [kinks.envelope, kinks.capped_bowl]),
    "jumps": ([jumps.ball, jumps.cut_box, jumps.threshold], [jumps.wedge, jumps.regime]),
    "singularities": (
        [
            *(singularities.edge_powers, singularities.corner_root),
            *(singularities.strong_edge, singularities.point_source),
            *(singularities.singular_face, singularities.product_pole, singularities.curved_corner),
        ],
        [singularities.corner_poles],
    ),
    "tails": ([tails.penalty, tails.overflow, tails.failure], [tails.series_system]),
    "discrete": ([discrete.rare_faults, discrete.categories], [discrete.shocks]),
    "heavy": (
        [heavy.lognormal_powers, heavy.skewed_sums, heavy.pareto_claims],
        [heavy.student_returns],
    ),
    "noise": ([noise.solver_noise, noise.stochastic], [noise.remeshing]),
    "simulations": (
        [simulations.predator_prey, simulations.bar],
        [simulations.epidemic, simulations.plate],
    ),
    "published": ([published.uqtestfuns_open], [published.uqtestfuns_sealed]),
}


class IntegrandKind(NamedTuple):
    name: str
    draw: Callable[[Generator], Integrand]
    sealed: bool


def _draw(form: Callable[[Generator], Form], family: str, rng: Generator) -> Integrand:
    return in_random_units(rng, form(rng), family)


KINDS = [
    IntegrandKind(form.__name__, partial(_draw, form, family), sealed)
    for family, groups in FAMILIES.items()
    for sealed, forms in zip((False, True), groups, strict=True)
    for form in forms
]
