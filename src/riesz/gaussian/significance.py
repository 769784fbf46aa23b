"""The level of the tests by which a fit decides that the data show more than chance."""

# The chance that a test rejects a null hypothesis that is true.
FALSE_ALARMS = 1e-3
