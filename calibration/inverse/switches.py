"""Each prior, model, special case and allowance of inversion, and how to run without it."""

import numpy as np

from calibration.contract import Switch
from calibration.patches import returning, setting, wrapping
from riesz.inversion.priors import Pinned
from riesz.inversion.shapes import BandLimited, Chebyshev, Sines
from riesz.kernels import Gaussian, Spline

PLAIN, SHAPED = "priors.ladders", "tailored.shaped_ladders"


def on_line(problem):
    return not problem.plane


def signed_line(problem):
    return not (problem.plane or problem.nonnegative)


def positive_line(problem):
    return problem.nonnegative and not problem.plane


def on_plane(problem):
    return problem.plane


def positive_plane(problem):
    return problem.nonnegative and problem.plane


def fitted_factor(problem):
    return bool(problem.operator.unknown)


def radial(problem):
    return problem.operator.even and not problem.nonnegative


def repeated(problem):
    return not problem.plane and len(np.unique(problem.x)) < len(problem.x)


def _part(name, concerns, way, target, replacement):
    return Switch(name, way(f"riesz.inversion.{target}", replacement), concerns)


def _allowance(name, concerns, factor, neutral):
    return Switch(name, setting(f"riesz.factors.{factor}", neutral), concerns, rehearsed=True)


def _family(name, target, kind):
    """Leaves out the ladders that are built on one class of kernel."""

    def fewer(ladders, *arguments):
        return [ladder for ladder in ladders(*arguments) if kind not in _classes(ladder[0])]

    return _part(name, signed_line, wrapping, target, fewer)


def _classes(kernel):
    inner = getattr(kernel, "kernel", None)
    return [type(kernel), *(_classes(inner) if inner else [])]


def _best_alone(candidates, temperature):
    return [(max(candidates, key=lambda each: each.score[0]), np.ones(1))]


def _not_even(ladders, axis, even, nonnegative):
    return ladders(axis, False, nonnegative)


def _same_nodes(design, mixture):
    return design.grid.size


def _every_row(x, y, noise):
    return 2 * [np.arange(len(x))]


def _from_draws(spread, *arguments):
    return spread._sampled.interval(*arguments)


def _ones(*arguments):
    return np.ones(1)


SWITCHES = [
    _part("all shaped kernels", signed_line, returning, "tailored._shaped", []),
    _family("band-limited kernels", SHAPED, BandLimited),
    _family("sine series", SHAPED, Sines),
    _family("Chebyshev series", SHAPED, Chebyshev),
    _part("hills", signed_line, setting, "shapes.HILLS", ()),
    _part("tapers", signed_line, setting, "shapes.TAPERS", ()),
    _part("jumps", signed_line, returning, "tailored.with_jumps", []),
    _part("focused kernels, signed", signed_line, returning, "tailored._focused", []),
    _family("Gaussian kernels", PLAIN, Gaussian),
    _family("splines", PLAIN, Spline),
    _family("kernels pinned at the ends", PLAIN, Pinned),
    _part("even kernels", radial, wrapping, PLAIN, _not_even),
    _part("mixture of kernels", on_line, setting, "mixture._weighed", _best_alone),
    _part("consensus", signed_line, setting, "mixture.MOVES", 0),
    _part("straight lines", signed_line, setting, "candidates.PARSIMONY", -np.inf),
    _part("refinement, line", on_line, setting, "line.nodes_needed", _same_nodes),
    _part("focused kernels, f ≥ 0", positive_line, setting, "constrained.MOST_NODES_TO_FOCUS", 0),
    _part("dropping small peaks", positive_line, setting, "cone.MOST_TRIES", 0),
    _part("noise from least squares", positive_line, returning, "line.cone_noise", None),
    _part("merging copies", repeated, setting, "data.originals", _every_row),
    _part("prior on a factor", fitted_factor, setting, "nonlinear._with_prior", lambda p, *_: p),
    _part("rivals of a factor", fitted_factor, setting, "rivals.Rivals._rivals", []),
    _part("profiles", positive_line, setting, "constrained.Constrained.interval", _from_draws),
    _part("allowance for narrow peaks", positive_line, returning, "line.grid_misfit", np.zeros(1)),
    _part("allowance for misfit of f ≥ 0", positive_line, setting, "line._strain", _ones),
    _part("allowance for correlation", on_line, setting, "line.widening", _ones),
    _allowance("tempered evidence", signed_line, "BAND_TEMPERATURE", 1.0),
    _allowance("tailored kernels in the band", signed_line, "BAND_TAILORED_ODDS", 0.0),
    _allowance("allowance for λ", signed_line, "BAND_LAMBDA_SPREAD", 0.0),
    _allowance("floor of the band", signed_line, "BAND_FLOOR", 0.0),
    _allowance("allowance for exact data", signed_line, "BAND_EXACT_DATA", 1.0),
    _allowance("allowance for unseen parts", lambda problem: True, "BAND_UNSEEN", 0.0),
    _allowance("smoothing of the band", positive_line, "BAND_SMOOTHING", 1e-3),
    _allowance("reach kept at spikes", positive_line, "BAND_KEPT_REACH", 0.0),
    _part("refinement, plane", on_plane, setting, "plane.refinement.TOLERATED", np.inf),
    _part("rough kernel in a plane's band", on_plane, setting, "plane.search.FEW_NUMBERS", 0),
    _part("lower λ for f ≥ 0", positive_plane, setting, "plane.nonnegative.NOTICEABLE", np.inf),
    _allowance("allowance for local roughness", on_plane, "PLANE_ROUGHNESS", 0.0),
    _allowance("looser prior of profiles", positive_plane, "PLANE_PROFILE_VARIANCE", 1.0),
    _allowance("freedom of profiles", positive_plane, "PLANE_PROFILE_FREEDOM", 1.0),
]
