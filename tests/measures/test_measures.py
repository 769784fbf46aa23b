import json

import numpy as np
import pytest
from scipy import stats
from scipy.stats import sampling

from riesz import Box, Empirical, InputError, Normal, Sphere, Uniform, Unnormalized
from riesz.measures import as_measure
from riesz.points.sobol import sobol

inf = np.inf
LISTED = stats.rv_discrete(values=([0.5, 2.25], [0.25, 0.75]))
# A measure, with the mean and the variance of each coordinate.
LAWS = [
    (Uniform([0, 5, 2], [1, 3, 2]), [0.5, 4, 2], [1 / 12, 1 / 3, 0]),
    (Normal([1, 2], 4), [1, 2], [4, 4]),
    (Normal(0, [[2, 1], [1, 3]]), [0, 0], [2, 3]),
    (Normal([1, 2, 3], np.outer([1, 2, 0], [1, 2, 0])), [1, 2, 3], [1, 4, 0]),
    (stats.norm, [0], [1]),
    (stats.norm([0, 1], scale=[1, 2]), [0, 1], [1, 4]),
    (stats.uniform(990, 120), [1050], [1200]),
    (stats.lognorm(0.3, 1, 2), [1 + 2 * np.exp(0.045)], [4 * np.exp(0.09) * np.expm1(0.09)]),
    (stats.gamma([2, 3]), [2, 3], [2, 3]),
    (stats.beta(0.5, 0.5), [0.5], [0.125]),
    (stats.poisson(3), [3], [3]),
    ([stats.binom(10, 0.3, loc=0.5)] * 2, [3.5, 3.5], [2.1, 2.1]),
    (LISTED, [1.8125], [0.57421875]),
    (LISTED(loc=0.1), [1.9125], [0.57421875]),
    (stats.poisson(3, loc=0.1), [3.1], [3]),
    (stats.randint(0, 10, 0.1), [4.6], [8.25]),
    (stats.poisson_binom([0.1, 0.5, 0.7]), [1.3], [0.55]),
    (stats.poisson_binom([[0.1, 0.5], [1, 0.5]], loc=[0.1, 2]), [0.7, 3.5], [0.34, 0.25]),
    (stats.Normal(mu=1, sigma=2), [1], [4]),
    (stats.Uniform(a=1, b=3), [2], [1 / 3]),
    (2 * stats.Uniform(a=0, b=1) + 1, [2], [1 / 3]),
    (stats.Mixture([stats.Normal(mu=-1), stats.Normal(mu=1)]), [0], [2]),
    (stats.multivariate_normal([1, 2], [[2, 1], [1, 3]]), [1, 2], [2, 3]),
    (
        [stats.norm(), stats.norm(1, 2), stats.expon(), Sphere(2)],
        [0, 1, 1, 0, 0],
        [1, 4, 1, 0.5, 0.5],
    ),
    (Sphere(3), [0] * 3, [1 / 3] * 3),
    (Sphere(5), [0] * 5, [1 / 5] * 5),
    (Empirical([[9], [1], [5], [9]], weights=[0, 3, 1, 0]), [2], [3]),
]
if hasattr(stats, "Binomial"):
    LAWS.append((stats.Binomial(n=4, p=0.25), [1], [0.75]))


@pytest.mark.parametrize(("over", "mean", "variance"), LAWS)
def test_points_and_quadrature_have_the_laws_moments(over, mean, variance):
    measure = as_measure(over)
    X = measure.from_unit(sobol(measure.unit_dim, rng=0).points(0, 2**12))
    assert X.shape == (2**12, measure.dim)
    assert measure.contains(X).all()
    np.testing.assert_allclose(X.mean(axis=0), mean, atol=5e-3, rtol=1e-4)
    np.testing.assert_allclose(X.var(axis=0), variance, rtol=0.02, atol=1e-12)
    for marginal, centre, spread in zip(measure.marginals or (), mean, variance, strict=False):
        nodes, weights = marginal.quadrature(64)
        moments = weights @ nodes, weights @ (nodes - centre) ** 2
        np.testing.assert_allclose(moments, [centre, spread], rtol=1e-7, atol=1e-10)


@pytest.mark.parametrize("over", [law for law, *_ in LAWS] + [Box([0, -inf, 1], [inf, inf, -inf])])
def test_the_maps_invert_one_another(over):
    measure = as_measure(over)
    U = sobol(measure.unit_dim, rng=1).points(0, 16)
    X = measure.from_unit(U)
    np.testing.assert_allclose(measure.from_normal(stats.norm.ppf(U)), X, atol=1e-9)
    if not isinstance(over, Empirical) and not (isinstance(over, Sphere) and over.dim > 3):
        np.testing.assert_allclose(measure.from_unit(measure.to_unit(X)), X, atol=1e-9)
        np.testing.assert_allclose(measure.from_normal(measure.to_normal(X)), X, atol=1e-9)


def test_descriptions_survive_storage_and_tell_measures_apart():
    measures = [as_measure(law) for law, *_ in LAWS] + [Box(0, inf), Box(0, 1), Uniform(0, 1)]
    texts = [json.dumps(measure.describe()) for measure in measures]
    assert len(set(texts)) == len(texts)
    for measure, text in zip(measures, texts, strict=True):
        assert measure.describe() == json.loads(text)
    assert Empirical(np.eye(9)).describe() != Empirical(np.eye(9)[::-1]).describe()


@pytest.mark.parametrize("law", [stats.poisson(40), stats.geom(0.1), stats.bernoulli(1e-5)])
def test_tabulated_quantiles_of_discrete_laws_are_scipys(law):
    U = np.r_[np.random.default_rng(0).random(2000), 1e-9, 1 - 1e-9][:, None]
    assert np.array_equal(as_measure(law).from_unit(U), law.ppf(U))


def test_laws_that_differ_only_in_a_rare_event_are_told_apart():
    first, second = (as_measure(stats.bernoulli(p)).describe() for p in (1e-5, 2e-5))
    assert first != second


@pytest.mark.parametrize("sd", [1e-200, 1e200])
def test_a_deviation_whose_square_is_no_float(sd):
    x = as_measure(stats.norm(0, sd)).from_normal(np.ones((1, 1)))
    assert x / sd == pytest.approx(1)


def test_normal_scores_reach_far_into_the_upper_tail():
    x = as_measure(stats.expon()).from_normal(np.array([[20.0]]))
    np.testing.assert_allclose(x, -stats.norm.logsf(20))


@pytest.mark.parametrize(
    ("lower", "upper", "exact"),
    [(-inf, inf, 1), (-inf, 1, 0.75), (1, inf, 0.25), (inf, 1, -0.25), (1, -inf, -0.75),
     (1, 0, -0.25), (2, 2, 0), (inf, inf, 0), ([0, inf], [inf, 0], -0.25)],
)  # fmt: skip
def test_boxes_give_the_right_value_and_sign(lower, upper, exact):
    box = Box(lower, upper)
    X = box.from_unit(sobol(box.dim, rng=0).points(0, 2**12))
    values = box.weigh(X, stats.cauchy.pdf(X).prod(axis=1))
    assert values.mean() == pytest.approx(exact, abs=1e-4)


def test_a_volume_beyond_float64_works_in_logarithms_and_is_refused_otherwise():
    box, X = Box(np.zeros(400), 10), np.ones((2, 400))
    np.testing.assert_allclose(box.weigh(X, np.zeros(2), log=True), 400 * np.log(10))
    for extreme in (box, Box(np.zeros(400), 0.1)):
        with pytest.raises(InputError, match="log=True"):
            extreme.weigh(X, np.ones(2))
    assert Box(0, np.repeat([1e10, 1e-10], 40)).mass == pytest.approx(1)


def test_a_covariance_keeps_coordinates_of_any_scale():
    sd = np.array([1e-12, 1, 1e12])
    cov = (0.5 + 0.5 * np.eye(3)) * np.outer(sd, sd)
    factor = Normal(0, cov).factor
    np.testing.assert_allclose(factor @ factor.T, cov, rtol=1e-12)


def test_normal_and_lognormal_axes_are_gaussian():
    measure = as_measure([stats.lognorm(1), stats.uniform(), stats.Normal(), stats.poisson(1)])
    assert measure.gaussian_axes.tolist() == [True, False, True, False]
    assert measure.discrete_axes.tolist() == [False, False, False, True]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: as_measure([stats.norm(), stats.norm(0, -1)]), r"norm\(0, -1\)"),
        (lambda: as_measure(stats.beta(a=-1, b=2)), r"beta\(a=-1, b=2\)"),
        (lambda: as_measure(stats.Normal(sigma=-1)), "parameters"),
        (lambda: as_measure(stats.gamma), r"gamma\(a\)"),
        (lambda: as_measure([(0, 1), (0, 1)]), r"over\[0\]\[0\] must be a measure"),
        (lambda: as_measure(stats.poisson_binom([0.5, 1.5])), "between 0 and 1"),
        (lambda: as_measure(stats.poisson_binom([])), "between 0 and 1"),
        (lambda: as_measure(sampling.DiscreteGuideTable([0.5, 0.5])), "apply its ppf"),
        (lambda: as_measure(sampling.NumericalInverseHermite(stats.norm())), "apply its ppf"),
        (lambda: as_measure(sampling.NumericalInversePolynomial(stats.norm())), "apply its ppf"),
        (lambda: as_measure(sampling.FastGeneratorInversion(stats.norm())), "apply its ppf"),
        (lambda: as_measure(sampling.DiscreteAliasUrn([0.5, 0.5])), "must be a measure"),
        (lambda: as_measure(sampling.DiscreteGuideTable), "must be a measure"),
        (lambda: as_measure([]), "must be a measure"),
        (lambda: as_measure(stats.dirichlet([1, 2])), "must be a measure"),
        (lambda: Box([0, 0], [1, 1, 1]), r"shape \(2,\) and upper has shape \(3,\)"),
        (lambda: Box(0, np.nan), "NaN"),
        (lambda: Box([], []), "shape"),
        (lambda: Uniform(0, inf), "upper holds inf"),
        (lambda: Normal(0, -1), "negative"),
        (lambda: Normal([0, 0, 0], np.eye(2)), "shape"),
        (lambda: Normal([0, 0], [[1.0]]), "shape"),
        (lambda: Normal(0, [[1, 2], [2, 1]]), "negative eigenvalue"),
        (lambda: Normal(0, [[1, 0], [0.5, 1]]), "not symmetric"),
        (lambda: Sphere(1), "at least 2"),
        (lambda: Empirical(np.empty((0, 2))), "no rows"),
        (lambda: Empirical([1, 2], [1, -1]), "negative"),
        (lambda: Unnormalized(3), "function"),
        (lambda: Unnormalized(np.sum).scores(np.ones((3, 2))), r"shape \(\)"),
        (lambda: Unnormalized(np.negative).unit_dim, "integrate_samples"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises(InputError, match=message):
        make()
