"""The names under which files hold measures. A name here never changes."""

from typing import Any

from riesz.measures.box import Box
from riesz.measures.correlated import Correlated
from riesz.measures.distribution import Distribution
from riesz.measures.empirical import Empirical
from riesz.measures.independent import Independent
from riesz.measures.lognormal import LogNormal
from riesz.measures.normal import Normal
from riesz.measures.sphere import Sphere
from riesz.measures.tabulated import Tabulated
from riesz.measures.uniform import Uniform

# The class, and each stored field with the attribute that it is, in the order of the arguments.
MEASURES: dict[str, tuple[type, dict[str, str]]] = {
    "empirical_measure": (Empirical, {"points": "points", "weights": "weights"}),
    "gaussian_copula_measure": (
        Correlated,
        {"inputs": "inputs", "correlation": "correlation", "kind": "kind"},
    ),
    "lebesgue_measure": (Box, {"lower": "lower", "upper": "upper"}),
    "lognormal_measure": (LogNormal, {"sigma": "sigma", "loc": "loc", "scale": "scale"}),
    "normal_measure": (Normal, {"mean": "mean", "covariance": "cov"}),
    "power_measure": (Distribution, {"law": "law", "copies": "copies"}),
    "product_measure": (Independent, {"factors": "parts"}),
    "spherical_measure": (Sphere, {"dimension": "dim"}),
    "tabulated_law": (Tabulated, {"scores": "scores", "quantiles": "quantiles", "ends": "ends"}),
    "uniform_measure": (Uniform, {"lower": "lower", "upper": "upper"}),
}


def take_apart(value: Any) -> tuple[str, dict[str, Any]] | None:
    """The stored name and fields of a measure, or of a SciPy law that is made of data."""
    if type(value) is Distribution:
        return "power_measure", {"law": _as_data(value), "copies": value.copies}
    for name, (kind, fields) in MEASURES.items():
        if type(value) is kind:
            return name, {field: getattr(value, own) for field, own in fields.items()}
    family: Any = getattr(value, "dist", None)
    if hasattr(family, "xk"):
        shift = (*value.args, value.kwds.get("loc", 0))[0]
        return "listed_law", {"values": family.xk, "masses": family.pk, "shift": shift}
    return None


def _as_data(measure: Distribution) -> Any:
    """Its law, or one that gives the same points where the law is made of code."""
    from scipy import stats

    law, family = measure.law, getattr(measure.law, "dist", None)
    standard = family is not None and type(family) is type(getattr(stats, family.name, None))
    if standard or isinstance(law, Tabulated) or measure.dim > measure.copies:
        return law
    if measure.atoms:
        values, masses = measure.atoms
        return stats.rv_discrete(values=(values, masses / masses.sum()))()
    return law if measure.discrete else Tabulated.of(Distribution(law))


def put_together(name: str, fields: dict[str, Any]) -> Any:
    """The measure or law that has this stored name and these fields."""
    from scipy import stats

    if name == "listed_law":
        return stats.rv_discrete(values=(fields["values"], fields["masses"]))(loc=fields["shift"])
    kind, order = MEASURES[name]
    return kind(*(fields[field] for field in order))
