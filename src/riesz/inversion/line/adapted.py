"""Kernels that are made from one signed curve: from its jumps, or from its size."""

from dataclasses import replace

from riesz.gaussian.mixture import Candidate, Mixture
from riesz.inversion.line import priors
from riesz.inversion.line.averaging import posterior_mean
from riesz.inversion.line.candidates import Basis, search
from riesz.inversion.line.design import LineDesign
from riesz.inversion.line.jumps import PENALTY, with_jumps
from riesz.kernels import Kernel, Matern

# The order of the kernels whose variance follows a first estimate, the share of the domain over
# which that is blurred, and the floor under the variance.
ORDER, BLUR, FLOOR = 3.5, 0.06, 0.003


def adapted(
    design: LineDesign, mixture: Mixture[Basis], smooth: list[Kernel]
) -> list[Candidate[Basis]]:
    """Return the kernels tried, given the plain ones' mixture and a family to add jumps to."""
    jumping = with_jumps(mixture.candidates, smooth, design.grid.axes[0], design.model)
    return jumping + reweighted(design, mixture)


def reweighted(design: LineDesign, mixture: Mixture[Basis]) -> list[Candidate[Basis]]:
    """These suit peaks on an empty background. They have seen the data, and pay as jumps do."""
    (axis,) = design.grid.axes
    family: list[Kernel] = [Matern(ORDER, length) for length in priors.lengths(axis)]
    size = abs(posterior_mean(mixture)[:, 0])
    found, _ = search(axis, design.model, [priors.modulated(family, axis, size, BLUR, FLOOR)])
    return [replace(each, score=each.score - PENALTY) for each in found]
