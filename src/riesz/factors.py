"""The empirical factors on error bars. `make calibrate` fits them, and rewrites the numbers here.

The fit starts from these numbers, and one for which it finds no safe gain keeps its hand-set value.
Read one as `factors.NAME` where it is used, so that the fit can vary it.
"""

# Integrals: the plain mean. `study/bars.py` has the formula of each term.
# Multiplies the typical contrast between the blocks of a net.
MEAN_CONTRASTS = 2.9
# Multiplies the tail beyond the most extreme value.
MEAN_TAIL = 2.8
# Multiplies the asymmetry of a small sample.
MEAN_SKEW = 14.8

# Integrals: the tail index, in `study/tails.py`
# Lowers it where the extreme values level off.
TAIL_FLATTENING = 1.25
# Lowers it where the tail has one side only.
TAIL_ONE_SIDED = 0.35
# The standard errors by which it is raised.
TAIL_MARGIN = 0.6

# Integrals: any surrogate. `study/bars.py` has the formulas.
# Multiplies the jackknife's standard error.
SURROGATE_JACKKNIFE = 1.0
# Adds to that, times the share of the values' spread that the fit leaves.
SURROGATE_NOISE = 1.15
# The power of 1/(1 − ξ) by which a tail of index ξ widens that.
SURROGATE_TAIL = 1.5
# Multiplies the parameters learned for each point, by which left-out residuals flatter a fit.
SURROGATE_OPTIMISM = 1.3
# Multiplies 1/dim, for the share of the error that lies in the gaps beyond random points.
SURROGATE_GAPS = 4.0
# These multiply the two parts of its `Bias`.
SURROGATE_TRUNCATION = 0.8
SURROGATE_EDGES = 0.32
# Multiplies the spread of the estimates about their blend.
SURROGATE_DISAGREEMENT = 2.9
# The power of 1/bar by which an estimate is weighed. It is 2 for independent errors.
SURROGATE_PRECEDENCE = 3.0

# Studies. `study/questions/errors.py` has the formula of each term.
# Multiplies the first-order effect of the left-out residuals.
STUDY_LEFT_OUT = 0.9
# Multiplies the effect of the surrogates' disagreement.
STUDY_RIVALS = 1.3
# Multiplies the second-order effect of what the surrogate does not explain.
STUDY_UNEXPLAINED = 0.5
# Multiplies the three together, for a standard deviation.
STUDY_DEVIATION = 1.5
# The same, for a quantile or the limit of a probability.
STUDY_LEVEL = 0.65
# Widens those two by this share where the runs are not of the study's own design.
STUDY_GAPS = 1.5
# Multiplies that unexplained variance, where it may belong to any input.
STUDY_UNSHARED = 1.3
# Multiplies the size of the surrogates' disagreement at a point, in a prediction.
STUDY_PREDICTION = 1.0

# Integrals: a sparse grid. `study/designs/gridding.py` has the formula of each term.
# Multiplies the share of the residuals that the forecasts put in the integral.
GRID_FORECAST = 1.0
# Multiplies the residuals' effect of second order.
GRID_RESIDUAL = 0.05

# Inversion: a signed curve
# Divides the log evidence by which kernels share the band. The truth is seldom a typical draw of
# any kernel, so the evidence overstates the case for the best.
BAND_TEMPERATURE = 2.0
# Multiplies the peak of f, for the error that the grid leaves however clean the data are.
BAND_FLOOR = 1e-06
# Multiplies a band whose data have no noise but rounding, which is not random.
BAND_EXACT_DATA = 4.0

# Inversion: a curve of peaks and edges
# Multiplies the amplitudes of their ground, and of a rough one that the data cannot rule out.
BAND_GROUND = 2.0
# Multiplies the amplitude of a distortion of their shapes, which the data cannot rule out either.
BAND_DISTORTION = 1.0

# Inversion: a non-negative curve
# Multiplies the spacing of the nodes, for the window over which a band's reach is smoothed.
BAND_SMOOTHING = 0.707

# Inversion: a line or a plane
# Multiplies the peak of f, for the standard deviation of f where the data cannot see it.
BAND_UNSEEN = 0.5

# Inversion: a plane
# Multiplies the fit's resolution, for the window over which its roughness is averaged.
PLANE_ROUGHNESS_WINDOW = 0.7
# Multiplies that local roughness, which understates that of f, in the prior of the draws.
PLANE_ROUGHNESS = 1.5
# Multiplies the best kernel's variance, so that one profile stands for all plausible kernels.
PLANE_PROFILE_VARIANCE = 30.0
# The degrees of freedom of a profile's threshold. Noise that can be fitted only upwards lowers
# the least cost, as a few more unknowns would.
PLANE_PROFILE_FREEDOM = 6.0

# Regression

# Leave-one-out errors flatter a kernel that was learned on the same rows. Where n rows determined p
# of its parameters, intervals and `held_out_error_` are widened by a share of OPTIMISM times p/n.
# A model keeps the result as `optimism_`, so a new fit of these two changes no saved model.
OPTIMISM = 1.13
# The most that this share can be.
MOST_OPTIMISM = 1.0

# Studies: small probabilities
# Multiplies the errors of a limit state's surface, as the latest runs near the limit showed them.
LIMIT_SURFACE = 1.0
# The part of those errors that may have one sign all along the limit, whatever the runs show.
LIMIT_SHARED = 1.0
# Multiplies the standard error of importance sampling, whose weights are skewed.
LIMIT_SAMPLING = 1.15
