"""`integrate` and `integrate_samples`: competing estimates, their error bars, and when to stop."""
