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

# Inversion

# Regression

# Leave-one-out errors flatter a kernel that was learned on the same rows. Where n rows determined p
# of its parameters, intervals and `held_out_error_` are widened by a share of OPTIMISM times p/n.
# A model keeps the result as `optimism_`, so a new fit of these two changes no saved model.
OPTIMISM = 1.13
# The most that this share can be.
MOST_OPTIMISM = 1.0
