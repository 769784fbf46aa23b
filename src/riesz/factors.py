"""The empirical factors on error bars. `make calibrate` fits them, and rewrites the numbers here.

Read one as `factors.NAME` where it is used, so that the fit can vary it.
"""

# Integrals: the plain mean
NET_CONTRASTS = 2.9
NET_JUMP = 1.0
NET_TAIL = 2.0
RANDOM_EXTREME = 1.5
RANDOM_TAIL = 4.0
MEAN_SKEW = 34.0

# Integrals: the tail index
TAIL_FLATTENING = 1.25
TAIL_ONE_SIDED = 0.35
TAIL_MARGIN_NET = 0.55
TAIL_MARGIN_RANDOM = 0.85

# Integrals: the terms of each model's bar
RIDGE_JACKKNIFE = 2.1
RIDGE_JACKKNIFE_KNOTS = 2.73
RIDGE_TRUNCATION = 6.0
RIDGE_TRUNCATION_UNBOUNDED = 2.4
RIDGE_TRUNCATION_FACE = 15.0
RIDGE_GRID = 1.0
PRODUCT_JACKKNIFE_NET = 2.6
PRODUCT_JACKKNIFE_RANDOM = 2.1
PRODUCT_JACKKNIFE_UNBOUNDED = 3.57
PRODUCT_TRUNCATION = 2.4
PRODUCT_EDGES = 5.0
PRODUCT_EXTREMES = 2.5
KERNEL_JACKKNIFE = 2.2
KERNEL_FEW_POINTS = 13.0
KERNEL_BIAS = 2.3
KERNEL_EDGES = 8.0
KERNEL_CORNERS = 2.0
KERNEL_EXTREMES = 1.0
KERNEL_POSTERIOR = 3.0

# Integrals: any model
MODEL_POLE = 1.0
MODEL_RANDOM_POINTS = 1.2
FROZEN_REMAINDER = 1.15
STRATA_BIAS = 2.0

# Inversion: a signed curve
# Divides the log evidence by which kernels share the band. The truth is seldom a typical draw of
# any kernel, so the evidence overstates the case for the best.
BAND_TEMPERATURE = 2.0
# The odds with which kernels that depend on the data compete for the band.
BAND_TAILORED_ODDS = 0.5
# The most that the standard deviation of ln λ counts for. A wider posterior is skewed.
BAND_LAMBDA_SPREAD = 1.5
# Multiplies the peak of f, for the error that the grid leaves however clean the data are.
BAND_FLOOR = 1e-06
# Multiplies a band whose data have no noise but rounding, which is not random.
BAND_EXACT_DATA = 4.0

# Inversion: a non-negative curve
# Multiplies the spacing of the nodes, for the window over which a band's reach is smoothed.
BAND_SMOOTHING = 2.0
# Multiplies the reach at a node, for the least that this smoothing may leave of it.
BAND_KEPT_REACH = 0.85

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
