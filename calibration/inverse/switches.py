"""Each prior, model, special case and allowance of inversion, and how to run without it."""

import numpy as np

from calibration.contract import Switch
from calibration.patches import returning, setting, wrapping
from riesz.inversion.line.priors import Pinned
from riesz.inversion.uncertainty import Doubted
from riesz.kernels import Gaussian
from riesz.operators.relaxation import PULSE

FLAT = PULSE._replace(prior=None)
PROPOSER = "noise.proposals.Proposer"
FAMILIES = "line.priors.families"
PROFILE = "parameters.profile.ParameterProfile"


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
    return "Recovery" in repr(problem.operator)


def with_parameters(problem):
    return bool(problem.truth.parameters) or fitted_factor(problem)


def anywhere(problem):
    return True


def repeated(problem):
    return not problem.plane and len(np.unique(problem.x)) < len(problem.x)


def _part(name, concerns, way, target, replacement):
    return Switch(name, way(f"riesz.inversion.{target}", replacement), concerns)


def _allowance(name, concerns, factor, neutral):
    return Switch(name, setting(f"riesz.factors.{factor}", neutral), concerns, rehearsed=True)


def _family(name, kind):
    """Leaves out the families that are built on one class of kernel."""

    def fewer(families, *arguments):
        return [family for family in families(*arguments) if kind not in _classes(family[0])]

    return _part(name, signed_line, wrapping, FAMILIES, fewer)


def _classes(kernel):
    inner = getattr(kernel, "kernel", None)
    return [type(kernel), *(_classes(inner) if inner else [])]


def _best_alone(candidates, temperature):
    return [(max(candidates, key=lambda each: each.score[0]), np.ones(1))]


def _no_move(curve, fit):
    return 0, fit.atoms


def _first_grid(fit, options):
    return fit


def _every_row(x, y, noise):
    return 2 * [np.arange(len(x))]


def _without_spikes(proposer, law, shown, allowed):
    return law, shown


def _undoubted(uncertainty, values, factor, nonnegative):
    return Doubted(uncertainty, values, 1, nonnegative)


def _nothing_lost(total, values, curves=slice(None)):
    return 0 * total.measured[curves]


def _as_proposed(law, residuals, covariate):
    return law


def _ones(*arguments):
    return np.ones(1)


SWITCHES = [
    _part("atoms", on_line, setting, "line.atoms.stack.PATIENCE", 0),
    _part("peaks as atoms", on_line, setting, "line.atoms.search.new_peak", _no_move),
    _part("edges as atoms", on_line, setting, "line.atoms.search.new_edge", _no_move),
    _part("soft edges", on_line, setting, "line.atoms.search.softer_edge", _no_move),
    _part("smoothing of stairs", on_line, setting, "line.atoms.search.smoothed_stair", _no_move),
    _part("splitting of peaks", on_line, setting, "line.atoms.search.split_peak", _no_move),
    _part("envelopes", on_line, returning, "line.atoms.dictionary.Dictionary.enveloped", []),
    _family("Gaussian kernels", Gaussian),
    _family("kernels pinned at the ends", Pinned),
    Switch("mixture of kernels", setting("riesz.gaussian.mixture._weighed", _best_alone), on_line),
    _part("refinement, line", on_line, setting, "line.solve.refined", _first_grid),
    _part("noise from least squares", positive_line, returning, "line.solve.noise_level", None),
    _part("merging copies", repeated, setting, "sets.originals", _every_row),
    Switch("prior on a factor", setting("riesz.operators.relaxation.PULSE", FLAT), fitted_factor),
    _part("profile of a parameter", with_parameters, setting, f"{PROFILE}._extremes", []),
    _part("profiles", positive_line, returning, "line.nonnegative.Constrained.profile_ends", []),
    _part("narrow peaks", positive_line, returning, "bands.grid_misfit", np.zeros(1)),
    _part("misfit of f ≥ 0", positive_line, setting, "line.solve._misfit_ratio", _ones),
    _part("allowance for correlation", anywhere, setting, "bands.widening", _ones),
    _part("learning the noise", anywhere, setting, "noise.learned.MOST_ROUNDS", 0),
    _part("spikes in the data", anywhere, setting, f"{PROPOSER}.with_spikes", _without_spikes),
    _part("no noise for a misfit", anywhere, returning, "noise.proposals._is_misfit", False),
    _part("keeping the counts", anywhere, setting, "counts.Total.lost", _nothing_lost),
    _part("outliers first", anywhere, setting, "noise.proposals._outliers_first", _as_proposed),
    _part(
        "no peak for outliers", anywhere, returning, "noise.proposals._hides_the_signal", np.False_
    ),
    _part("doubt of the correlation", anywhere, setting, "noise.learned.Doubted", _undoubted),
    _allowance("tempered evidence", signed_line, "BAND_TEMPERATURE", 1.0),
    _allowance("allowance for the ground", on_line, "BAND_GROUND", 1.0),
    _allowance("allowance for distorted atoms", on_line, "BAND_DISTORTION", 0.0),
    _allowance("floor of the band", signed_line, "BAND_FLOOR", 0.0),
    _allowance("allowance for exact data", signed_line, "BAND_EXACT_DATA", 1.0),
    _allowance("allowance for unseen parts", anywhere, "BAND_UNSEEN", 0.0),
    _allowance("smoothing of the band", positive_line, "BAND_SMOOTHING", 1e-3),
    _part("refinement, plane", on_plane, setting, "plane.solve.refined", _first_grid),
    _part("lower λ for f ≥ 0", positive_plane, setting, "plane.nonnegative.NOTICEABLE", np.inf),
    _allowance("allowance for local roughness", on_plane, "PLANE_ROUGHNESS", 0.0),
    _allowance("looser prior of profiles", positive_plane, "PLANE_PROFILE_VARIANCE", 1.0),
    _allowance("freedom of profiles", positive_plane, "PLANE_PROFILE_FREEDOM", 1.0),
]
