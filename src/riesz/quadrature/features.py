"""Explicit features for a kernel, from a quadrature rule for its Fourier transform."""

from typing import Any

import numpy as np
from scipy.optimize import nnls
from scipy.spatial.distance import pdist
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from riesz.checks import Array, as_count, as_rng
from riesz.engines import linalg
from riesz.errors import InputError
from riesz.kernels.base import Scaled, as_kernel
from riesz.kernels.gaussian import Gaussian
from riesz.measures.base import inside_cube
from riesz.measures.scores import normal_quantile
from riesz.points.sobol import MAX_DIM, sobol
from riesz.runtime import memory
from riesz.runtime.threads import parallel_map, serial_blas, slices

# Fitting this many takes minutes.
MOST_FEATURES = 2**20
# Rows whose median distance becomes the default length scale.
_ROWS_FOR_MEDIAN = 1024
# Frequencies whose weights are fitted together. More are split into groups, which are averaged.
_GROUP = 512
# Pairs of rows for each weight that is fitted, counting at least this many weights.
_PAIRS_PER_WEIGHT, _FEWEST_WEIGHTS = 8, 64
# The pull towards equal weights, as a share of one frequency's variance over the pairs.
_RIDGE = 0.02
# Values in one task of `transform`.
_TILE = 2**16
_PRECISIONS = [np.float64, np.float32]


class QuadratureFeatures(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Features whose dot products approximate a kernel: random Fourier features, done by a rule.

    The frequencies are a scrambled net with exact second moments. Their weights are fitted to the
    differences between rows of the training data.

    Parameters
    ----------
    kernel : "auto", Gaussian, Matern or InverseQuadratic
        "auto" is the Gaussian whose length scale is the median distance between rows.
    n_components : int
        At most 1,048,576.
    random_state : seed or Generator

    Attributes
    ----------
    kernel_ : Kernel
    frequencies_ : ndarray of shape (n_features_in_, n_components // 2)
    weights_ : ndarray
        One for each frequency. An odd `n_components` adds one for a constant feature.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(200, 3))
    >>> features = QuadratureFeatures(n_components=256).fit(X)
    >>> Z = features.transform(X)
    >>> bool(np.abs(Z @ Z.T - features.kernel_(X)).mean() < 2e-3)
    True
    """

    def __init__(self, kernel: Any = "auto", *, n_components: int = 1024, random_state: Any = 0):
        self.kernel = kernel
        self.n_components = n_components
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> "QuadratureFeatures":
        """Choose the frequencies and their weights. `y` is ignored."""
        X = validate_data(self, X, dtype=np.float64)
        count = as_count(self.n_components, "n_components", most=MOST_FEATURES)
        rng = _generator(self.random_state)
        pairs = _PAIRS_PER_WEIGHT * np.clip(count // 2, _FEWEST_WEIGHTS, _GROUP)
        what = f"Fitting {count:,} features to {X.shape[1]:,} columns"
        memory.require((16 * count + 24 * pairs) * X.shape[1], what, "Use fewer of either.")
        automatic = isinstance(self.kernel, str) and self.kernel == "auto"
        self.kernel_ = Gaussian(_median_distance(X, rng)) if automatic else self.kernel
        radial, amplitude = _as_mixture(self.kernel_)
        self.centre_, self._n_features_out = X.mean(axis=0), count
        with serial_blas():
            self.frequencies_ = _frequencies(radial, X, count // 2, rng)
            every = np.hstack([self.frequencies_, np.zeros((X.shape[1], count % 2))])
            groups = np.array_split(every, -(-every.shape[1] // (_GROUP + 1)), axis=1)
            weights = [_fitted_weights(radial, X, group, rng) for group in groups]
        self.weights_ = amplitude * np.concatenate(weights) / len(groups)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Array:
        """Fit, and return the features of the same rows."""
        count = as_count(self.n_components, "n_components", most=MOST_FEATURES)
        _require_room(validate_data(self, X, dtype=_PRECISIONS), count)  # The fit may take minutes.
        return self.fit(X).transform(X)

    def transform(self, X: Any) -> Array:
        """Return the features of each row, with shape (rows, n_components)."""
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, dtype=_PRECISIONS)
        shape, half = (len(X), self._n_features_out), self.frequencies_.shape[1]
        _require_room(X, shape[1])
        features, roots = np.empty(shape, X.dtype), np.sqrt(self.weights_).astype(X.dtype)

        def fill(rows: slice) -> None:
            # One tangent of the half angle gives the cosine and the sine, at less than their cost.
            tangent = np.tan(((X[rows] - self.centre_) / 2 @ self.frequencies_).astype(X.dtype))
            scale = 2 * roots[:half] / (1 + tangent**2)
            np.subtract(scale, roots[:half], out=features[rows, :half])
            np.multiply(scale, tangent, out=features[rows, half : 2 * half])
            features[rows, 2 * half :] = roots[half:]

        parallel_map(fill, slices(len(X), _TILE // shape[1]))
        return features

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _require_room(X: Array, count: int) -> None:
    what = f"An array of {len(X):,} × {count:,} features"
    memory.require(X.itemsize * len(X) * count, what, "Transform the rows in parts.")


def _generator(seed: Any) -> np.random.Generator:
    legacy = isinstance(seed, np.random.RandomState)
    return as_rng(seed.randint(2**31) if legacy else seed, "random_state")


def _as_mixture(kernel: Any) -> tuple[Any, float]:
    radial, amplitude = (kernel.kernel, kernel.scale) if isinstance(kernel, Scaled) else (kernel, 1)
    if not hasattr(as_kernel(radial), "gaussian_mixture"):
        raise InputError(
            f"The features come from a kernel's Fourier transform, and that of {kernel!r:.200} is "
            "not known. Use Gaussian, Matern or InverseQuadratic, or give your kernel to "
            "SpectralRegressor or SpectralClassifier, which need no features."
        )
    return radial, amplitude


def _median_distance(X: Array, rng: np.random.Generator) -> float:
    rows = X[rng.choice(len(X), min(len(X), _ROWS_FOR_MEDIAN), replace=False)]
    unit = np.ptp(rows, axis=0).max() or 1.0  # Squares then stay within range.
    distances = unit * pdist((rows - rows[0]) / unit)
    return float(np.median(distances[distances > 0])) if distances.any() else 1.0


def _frequencies(kernel: Any, X: Array, count: int, rng: np.random.Generator) -> Array:
    """Draw from the kernel's spectral law: a normal vector over a random length scale."""
    dim, (scales, shares) = X.shape[1], kernel.gaussian_mixture()
    U = sobol(dim + 1, rng).points(0, count) if dim < MAX_DIM else rng.random((count, dim + 1))
    # Opposite frequencies give the same features, so the net need cover only half of the space.
    U[:, 0] = (1 + U[:, 0]) / 2
    Z = normal_quantile(inside_cube(U[:, :dim]))
    if count:
        left, _, right = np.linalg.svd(Z, full_matrices=False)
        Z = left @ right * np.sqrt(max(count, dim))
    drawn = scales[np.searchsorted(np.cumsum(shares)[:-1], U[:, dim])]
    return (Z / drawn[:, None] * kernel.stretch(X)).T


def _fitted_weights(kernel: Any, X: Array, frequencies: Array, rng: np.random.Generator) -> Array:
    """Return the non-negative weights that best give the kernel between random pairs of rows."""
    count = frequencies.shape[1]
    first, second = rng.integers(len(X), size=(2, _PAIRS_PER_WEIGHT * max(count, _FEWEST_WEIGHTS)))
    differences = X[first] - X[second]
    errors = np.cos(differences @ frequencies) - kernel(differences, np.zeros_like(X[:1]))
    # For weights that add up to 1, the squared error is wᵀCw. Its minimum is a multiple of the
    # non-negative solution of Cw = 1.
    covariance = linalg.gram(errors)
    covariance.flat[:: count + 1] += _RIDGE * np.median(covariance.diagonal()) + 1e-12
    factor = linalg.cholesky(covariance)
    weights = nnls(factor.T, linalg.solve_triangular(factor, np.ones(count)))[0]
    return weights / weights.sum()
