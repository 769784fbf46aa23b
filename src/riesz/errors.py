"""The exceptions and warnings that riesz raises."""


class InputError(ValueError):
    """Input that riesz cannot use. The message names the cause and the remedy."""


class ConvergenceWarning(UserWarning):
    """A result missed its tolerance, or its error bar cannot be trusted."""
