"""The names under which a saved model holds its parts and their fields.

Files hold these names and no others, so a name here never changes. When a class, a field or an
attribute is renamed, only the right-hand side of its entry follows. A new field needs a default.
Pickles of release 0.2.0 find their classes here too, and those do hold class and field names.
"""

from typing import Any, NamedTuple

from riesz import filters, kernels, measures
from riesz.gaussian.noise.by_inputs import NoiseByInputs
from riesz.gaussian.path import Path
from riesz.gaussian.sites import Sites, Term
from riesz.gaussian.variances import GivenNeighbours, GivenRows, OfFeatures
from riesz.kernels.warps import AdditiveFeatures, AxisWarp, Embedding
from riesz.regression.calibration import Probabilities
from riesz.regression.extrapolation import Continuation
from riesz.regression.forest import Forest
from riesz.regression.frames.categories import Categories, Grades
from riesz.regression.frames.dates import Dates
from riesz.regression.frames.encoding import Encoding, Unused
from riesz.regression.frames.numbers import Numbers
from riesz.regression.inputs import Inputs
from riesz.regression.intervals import Intervals
from riesz.regression.learning.periods import Cycles
from riesz.regression.learning.target import TargetWarp
from riesz.regression.novelty import Beyond, NewGroup, NewNumber
from riesz.regression.readout import Readout
from riesz.regression.solving.expansion import Expansion, HeldOut, Spread
from riesz.regression.solving.means import Blend, Cell, KernelSum, Patchwork
from riesz.regression.support import Support
from riesz.regression.trend import Trend


class Part(NamedTuple):
    """A class, and for each stored field the argument of the class that it is."""

    kind: type
    fields: dict[str, str]


def _part(kind: type, alike: str = "", **others: str) -> Part:
    """`alike` lists the fields whose arguments have the same names at present."""
    return Part(kind, {name: name for name in alike.split()} | others)


TASKS = {"regression": "SpectralRegressor", "classification": "SpectralClassifier"}
# An estimator's options and its documented attributes are stored under their public names.
ATTRIBUTES = {
    "input_space": "inputs_",
    "posterior": "expansion_",
    "target_map": "readout_",
    "error_model": "intervals_",
    "interval_scale": "optimism_",
    "class_calibration": "probabilities_",
    "typical_points": "typical_points_",
    "output_shape": "output_shape_",
    "device": "device_",
}
PARTS = {
    # How rows become points
    "input_space": _part(Inputs, "kernel encoding cycles", dimension="width", kept_rows="kept"),
    "column_encoding": _part(Encoding, "columns"),
    "numeric_column": _part(
        Numbers, "fill blanks markers notation unit marks fractions largest always_marked"
    ),
    "date_column": _part(Dates, "days cycles pattern zone"),
    "nominal_column": _part(Categories, "labels marked means overlooked"),
    "ordinal_column": _part(Grades, "labels places overlooked"),
    "ignored_column": _part(Unused, "reason"),
    "periodic_features": _part(Cycles, "columns origins periods"),
    "piecewise_linear_map": _part(AxisWarp, "columns knots values"),
    "warped_linear_map": _part(Embedding, "warp metric layout"),
    "additive_basis": _part(AdditiveFeatures, "columns centres slopes warp amplitudes"),
    "embedded_points": _part(Sites, "terms features", unpenalised="free"),
    "kernel_term": _part(Term, "scale kernel points"),
    # The posterior
    "posterior": _part(
        Expansion,
        "kernel has_intercept origin offset scale mean regularization effective_dimension path"
        " solver",
        variance="spread",
        leave_one_out="held_out",
    ),
    "kernel_expansion": _part(
        KernelSum,
        "centres coefficients feature_coefficients",
        unpenalised_coefficients="free_coefficients",
    ),
    "polytope": _part(Cell, "normals offsets margin"),
    "partition_of_unity": _part(Patchwork, "cells", functions="patches"),
    "convex_combination": _part(Blend, first="overall", second="local", weight="local_share"),
    "regularization_path": _part(
        Path, "rule regularization score residual_norm solution_norm effective_dimension"
    ),
    "leave_one_out": _part(HeldOut, "rows residuals deviations"),
    "predictive_variance": _part(Spread, "ridge amplitude", terms="parts", terms_scale="share"),
    "exact_variance": _part(GivenRows, "weights ridge", points="sites"),
    "nearest_neighbour_variance": _part(GivenNeighbours, "terms noise"),
    "linear_variance": _part(OfFeatures, "factor"),
    # From the posterior to a prediction
    "target_map": _part(
        Readout, "warp shift limits trend continuation", trees="forest", trees_weight="share"
    ),
    "shifted_logarithm": _part(TargetWarp, "rate low high"),
    "tree_ensemble": _part(
        Forest, "centres spans offset scale roots right columns leaves", node_values="numbers"
    ),
    "linear_trend": _part(Trend, "lows spans slopes level height"),
    "damped_trend": _part(
        Continuation, "columns lows highs slopes doubts bends reaches hand_overs timed straights"
    ),
    "error_model": _part(Intervals, "scores noise level scales typical cases support freedom"),
    "additive_log_deviation": _part(NoiseByInputs, "terms level"),
    "new_group_variance": _part(NewGroup, "column variance freedom shape"),
    "new_number_variance": _part(NewNumber, "feature values variance freedom"),
    "extrapolation_variance": _part(Beyond, "columns lows highs scales coefficients freedom"),
    "target_support": _part(Support, "lows highs counts"),
    "softmax_calibration": _part(Probabilities, "slopes offsets"),
    # Kernels
    "gaussian_kernel": _part(kernels.Gaussian, "lengthscale"),
    "inverse_quadratic_kernel": _part(kernels.InverseQuadratic, "lengthscale"),
    "korobov_kernel": _part(kernels.Korobov, "smoothness importance"),
    "linear_kernel": _part(kernels.Linear),
    "matern_kernel": _part(kernels.Matern, "nu lengthscale"),
    "matern_mixture_kernel": _part(kernels.MaternMixture, "weights lengthscale"),
    "polynomial_kernel": _part(kernels.Polynomial, "degree offset"),
    "product_kernel": _part(kernels.Product, "left right"),
    "scaled_kernel": _part(kernels.Scaled, "kernel scale"),
    "series_kernel": _part(kernels.Series, "spectrum", measure="over"),
    "sobolev_kernel": _part(kernels.Sobolev, "smoothness importance"),
    "spherical_kernel": _part(kernels.Spherical, "smoothness"),
    "spline_kernel": _part(kernels.Spline, "order lengthscale"),
    "sum_kernel": _part(kernels.Sum, "left right"),
    "walsh_kernel": _part(kernels.Walsh, "smoothness importance"),
    "warped_kernel": _part(kernels.Warped, "kernel transform"),
    # Filters
    "conjugate_gradient_filter": _part(filters.ConjugateGradient),
    "cutoff_filter": _part(filters.Cutoff),
    "iterated_tikhonov_filter": _part(filters.IteratedTikhonov, "rounds"),
    "landweber_filter": _part(filters.Landweber),
    "nu_filter": _part(filters.Nu, "nu"),
    "tikhonov_filter": _part(filters.Tikhonov),
    "step_count": _part(filters.Steps, "count"),
    # The measures that a series kernel may be over
    "gaussian_copula_measure": _part(measures.Correlated, "inputs correlation kind"),
    "lebesgue_measure": _part(measures.Box, "lower upper"),
    "lognormal_measure": _part(measures.LogNormal, "sigma loc scale"),
    "normal_measure": _part(measures.Normal, "mean", covariance="cov"),
    "power_measure": _part(measures.Distribution, "law copies"),
    "product_measure": _part(measures.Independent, factors="parts"),
    "uniform_measure": _part(measures.Uniform, "lower upper"),
}
_NAMES = {part.kind: name for name, part in PARTS.items()}


def take_apart(value: Any) -> tuple[str, dict[str, Any]] | None:
    """Return the stored name and fields of a part, or None for any other value."""
    if (name := _NAMES.get(type(value))) is None:
        return None
    return name, {field: getattr(value, own) for field, own in PARTS[name].fields.items()}


def put_together(name: str, fields: dict[str, Any]) -> Any:
    """Return the part that has this stored name and these fields."""
    kind, arguments = PARTS[name]
    return kind(**{arguments[field]: value for field, value in fields.items()})
