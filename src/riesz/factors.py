"""The empirical factors on error bars. `make calibrate` fits them, and rewrites the numbers here.

Read one as `factors.NAME` where it is used, so that the fit can vary it.
"""

# Integrals

# Inversion

# Regression
