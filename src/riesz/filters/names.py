"""Finding a filter by its name."""

from riesz import filters
from riesz.checks import as_choice
from riesz.errors import InputError
from riesz.filters.base import Filter


def named_filters() -> dict[str, type[Filter]]:
    """Every exported filter, under the name that `filter=` takes."""
    exported = (getattr(filters, name) for name in dir(filters))
    return {kind.name: kind for kind in exported if hasattr(kind, "name")}


def as_filter(value: object) -> Filter:
    """Return the filter with this name, or the filter itself.

    Examples
    --------
    >>> as_filter("cutoff")
    Cutoff()
    """
    if isinstance(value, Filter):
        return value
    if isinstance(value, type) and issubclass(value, Filter):
        raise InputError(f"filter is the class {value.__name__}. Pass {value.__name__}().")
    named = named_filters()
    return named[as_choice(value, "filter, unless it is a riesz.filters.Filter,", named)]()
