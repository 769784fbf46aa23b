"""What is asked of a fit."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from riesz.filters import Filter, Steps, Tikhonov
from riesz.gaussian.regularization.choice import Regularization, rule_of


@dataclass(frozen=True, eq=False)
class Request:
    """A filter and its λ or rule, and what the computation may spend.

    Attributes
    ----------
    pooled : bool
        Whether all outputs share one λ. The factorizations for large models need that.
    hint : float or None
        A λ that "auto" trusts where a search would be dear.
    exact : bool
        Whether to iterate to rounding error, and not just to well within the statistical error.
    searching : bool
        Whether this is one of many fits in a search, which reads no path and needs fewer digits.
        Its evidence is that of the given λ, if there is one.
    budget : float
        The most memory to use, in bytes.
    report : callable
        Is told the share of the work that is done.
    """

    filter: Filter = field(default_factory=Tikhonov)
    regularization: Regularization = "auto"
    pooled: bool = False
    hint: float | None = None
    exact: bool = False
    searching: bool = False
    budget: float = float("inf")
    rng: Any = 0
    report: Callable[[float], None] = lambda done: None

    @property
    def is_tikhonov(self) -> bool:
        return self.filter == Tikhonov()

    @property
    def is_given(self) -> bool:
        """Whether no λ has to be chosen."""
        return isinstance(self.regularization, float | Steps)

    @property
    def trusts_hint(self) -> bool:
        return self.regularization == "auto" and self.hint is not None

    @property
    def seeks_evidence(self) -> bool:
        """Whether the fit is to be the posterior mean at the λ of greatest evidence."""
        sought = not (self.is_given or self.trusts_hint)
        return sought and self.is_tikhonov and rule_of(self.regularization) == "evidence"
