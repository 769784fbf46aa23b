"""What a job's package gives the proving ground: `JOB`, with its kinds, switches and factors."""

import zlib
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike


class Answer(NamedTuple):
    """A number or an array of them, with its 95% interval, beside the truth.

    Attributes
    ----------
    scale : float
        The size against which errors and widths are measured, such as the truth's deviation.
    boundable : bool
        False if the variance is infinite. An infinite bar is then right, and otherwise a failure.
    """

    truth: ArrayLike
    estimate: ArrayLike
    low: ArrayLike
    high: ArrayLike
    scale: float
    boundable: bool = True


# By the name of the quantity, such as "curve" or "area". Each gets a row of the report.
Answers = dict[str, Answer]


class Problem(Protocol):
    """One generated problem, its noise and seeds included."""

    def solve(self) -> Answers:
        """Answer it through the public interface, with default settings."""

    def rehearse(self) -> Callable[[], Answers]:
        """Do once what no factor changes, and return what answers with the factors of the moment.

        The fit calls that function some hundreds of times, so it should take milliseconds.
        """


@dataclass(frozen=True)
class Kind:
    """A family of problems. A sealed one is reported and ablated, but nothing is fitted to it.

    Attributes
    ----------
    modelled : bool
        False if it breaks an assumption of riesz's model. A factor is no cure for that, so the
        fit leaves the kind out. It is reported like any other.
    """

    name: str
    draw: Callable[[np.random.Generator], Problem]
    sealed: bool = False
    modelled: bool = True

    def problem(self, seed: int) -> Problem:
        """The problem of this seed, which no other kind's presence changes."""
        return self.draw(np.random.default_rng([zlib.crc32(self.name.encode()), seed]))


@dataclass(frozen=True)
class Switch:
    """A term, prior, model or special case, and how to run without it.

    Attributes
    ----------
    off : callable
        Returns a context, as `unittest.mock.patch` does, inside which riesz lacks the part.
    concerns : callable
        Whether the part can act on a problem at all. Others are not solved again.
    rehearsed : bool
        Whether the part acts only in what `Problem.rehearse` returns, which spares the fits.
    """

    name: str
    off: Callable[[], AbstractContextManager]
    concerns: Callable[[Problem], bool] = lambda problem: True
    rehearsed: bool = False


@dataclass(frozen=True)
class Job:
    """Everything by which one job of riesz is judged.

    Attributes
    ----------
    factors : sequence of str
        The positive numbers of `riesz.factors` that this job's kinds determine.
    seeds : dict
        How many problems of each kind "report", "calibrate" and "ablate" take by default.
    """

    name: str
    kinds: Sequence[Kind]
    switches: Sequence[Switch]
    factors: Sequence[str]
    seeds: dict[str, int]
