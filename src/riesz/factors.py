"""The empirical factors on error bars. `make calibrate` fits them, and rewrites the numbers here.

Read one as `factors.NAME` where it is used, so that the fit can vary it.
"""

# Integrals

# Inversion

# Regression

# Leave-one-out errors flatter a kernel that was learned on the same rows. Where n rows determined p
# of its parameters, intervals and `held_out_error_` are widened by a share of OPTIMISM times p/n.
# A model keeps the result as `optimism_`, so a new fit of these two changes no saved model.
OPTIMISM = 0.8
# The most that this share can be.
MOST_OPTIMISM = 0.5
