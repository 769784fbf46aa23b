"""The names that formats 1 and 2 gave to what `vocabulary` names. This table is final."""

from typing import Any

TASKS = {"SpectralRegressor": "regression", "SpectralClassifier": "classification"}
ATTRIBUTES = {
    "inputs_": "input_space",
    "expansion_": "posterior",
    "readout_": "target_map",
    "optimism_": "interval_scale",
    "probabilities_": "class_calibration",
    "output_shape_": "output_shape",
    "device_": "device",
}
# Each part's stored name, and those of its fields that differ.
PARTS: dict[str, tuple[str, dict[str, str]]] = {
    "AdditiveFeatures": ("additive_basis", {}),
    "AxisWarp": ("piecewise_linear_map", {}),
    "Blend": (
        "convex_combination",
        {"overall": "first", "local": "second", "local_share": "weight"},
    ),
    "Box": ("lebesgue_measure", {}),
    "Categories": ("nominal_column", {}),
    "Cell": ("polytope", {}),
    "ConjugateGradient": ("conjugate_gradient_filter", {}),
    "Cutoff": ("cutoff_filter", {}),
    "Dates": ("date_column", {}),
    "Distribution": ("power_measure", {}),
    "Embedding": ("warped_linear_map", {}),
    "Encoding": ("column_encoding", {}),
    "Expansion": ("posterior", {"spread": "variance", "held_out": "leave_one_out"}),
    "Forest": ("tree_ensemble", {"numbers": "node_values"}),
    "Gaussian": ("gaussian_kernel", {}),
    "GivenNeighbours": ("nearest_neighbour_variance", {}),
    "GivenRows": ("exact_variance", {"sites": "points"}),
    "Grades": ("ordinal_column", {}),
    "HeldOut": ("leave_one_out", {}),
    "Independent": ("product_measure", {"parts": "factors"}),
    "Inputs": ("input_space", {"width": "dimension", "kept": "kept_rows"}),
    "InverseQuadratic": ("inverse_quadratic_kernel", {}),
    "IteratedTikhonov": ("iterated_tikhonov_filter", {}),
    "KernelSum": ("kernel_expansion", {"free_coefficients": "unpenalised_coefficients"}),
    "Korobov": ("korobov_kernel", {}),
    "Landweber": ("landweber_filter", {}),
    "Linear": ("linear_kernel", {}),
    "LogNormal": ("lognormal_measure", {}),
    "Matern": ("matern_kernel", {}),
    "MaternMixture": ("matern_mixture_kernel", {}),
    "Normal": ("normal_measure", {"cov": "covariance"}),
    "Nu": ("nu_filter", {}),
    "Numbers": ("numeric_column", {}),
    "OfFeatures": ("linear_variance", {}),
    "Patchwork": ("partition_of_unity", {"patches": "functions"}),
    "Path": ("regularization_path", {}),
    "Polynomial": ("polynomial_kernel", {}),
    "Probabilities": ("softmax_calibration", {}),
    "Product": ("product_kernel", {}),
    "Readout": ("target_map", {"forest": "trees", "share": "trees_weight"}),
    "Scaled": ("scaled_kernel", {}),
    "Series": ("series_kernel", {"over": "measure"}),
    "Sites": ("embedded_points", {"free": "unpenalised"}),
    "Sobolev": ("sobolev_kernel", {}),
    "Spherical": ("spherical_kernel", {}),
    "Spline": ("spline_kernel", {}),
    "Spread": ("predictive_variance", {"parts": "terms", "share": "terms_scale"}),
    "Steps": ("step_count", {}),
    "Sum": ("sum_kernel", {}),
    "TargetWarp": ("shifted_logarithm", {}),
    "Term": ("kernel_term", {}),
    "Tikhonov": ("tikhonov_filter", {}),
    "Trend": ("linear_trend", {}),
    "Uniform": ("uniform_measure", {}),
    "Unused": ("ignored_column", {}),
    "Walsh": ("walsh_kernel", {}),
    "Warped": ("warped_kernel", {}),
}


def renamed_part(name: str, fields: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """Return a part as format 3 holds it."""
    stored, renamed = PARTS[name]
    return stored, {renamed.get(field, field): value for field, value in fields.items()}


def renamed_model(tree: Any) -> Any:
    """Return a model's outer entries as format 3 holds them, and any other tree as it is."""
    match tree:
        case {"estimator": str(kind), "options": options, "fitted": dict(fitted)}:
            fitted = {ATTRIBUTES.get(name, name): value for name, value in fitted.items()}
            return {"task": TASKS.get(kind), "options": options, "fitted": fitted}
    return tree
