"""The surrogates that a study tries, and their check on runs that they have not seen."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from riesz.checks import Array
from riesz.study.emulator import warp as warps
from riesz.study.emulator.sites import Sites
from riesz.surrogates import kernel, metric, product, ridge, selection
from riesz.surrogates.base import Family, Surrogate

FOLDS = 4  # a kernel keeps what it has learned while the runs grow by less than half
MOST_DIM = 128  # of any family, which bounds the time of a fit


@dataclass(frozen=True)
class Recipe:
    """A family in some coordinates of `Sites`, for warped values or for what a base leaves."""

    family: Family
    view: str
    warp: warps.Warp | None = None
    base: "Recipe | None" = None

    @property
    def name(self) -> str:
        return f"{self.family.name} on {self.base.name}" if self.base else self.family.name


@dataclass(frozen=True)
class Member:
    """A fitted recipe, and its residuals at runs that were left out of the fit: (rows, n).

    Without a recipe it is the constant `scale`.
    """

    recipe: Recipe | None
    surrogate: Surrogate | None
    left_out: Array
    scale: Any = 1.0
    base: "Member | None" = None

    @property
    def name(self) -> str:
        return self.recipe.name if self.recipe else "mean"

    def __call__(self, sites: Sites) -> Array:
        if not (self.recipe and self.surrogate):
            return np.repeat(self.scale, sites.count, 1)
        values = self.scale * self.surrogate(sites.design(self.recipe.view))
        if self.base:
            return values + self.base(sites)
        return self.recipe.warp.inverse(values) if self.recipe.warp else values


def members_for(sites: Sites, rows: Array, zero: float) -> list[Member]:
    """The mean, and every recipe that suits these rows. `zero` is the model's 0 on their scale."""
    mean, count = np.average(rows, 1, sites.weights)[:, None], sites.count
    found = [Member(None, None, (rows - mean) * count / max(count - 1, 1), mean)]
    if not np.ptp(rows, axis=1).any():
        return found

    def tried(recipe: Recipe, base: Member | None = None) -> Member | None:
        if member := fitted(recipe, sites, rows, base=base):
            found.append(member)
        return member

    # Any family that is not named here takes the coordinates that `integrate` gives it.
    free = ridge.FAMILY, metric.FAMILY
    first = {
        family.name: tried(Recipe(family, "scores" if family in free else "law"))
        for family in selection.FAMILIES
    }
    if len(rows) > 1:
        return found
    for family in free if sites.space.is_bent else ():
        tried(Recipe(family, "plain"))
    if base := first.get(product.FAMILY.name):
        tried(Recipe(kernel.FAMILY, "law", base=base.recipe), base)
    if len(np.unique(rows)) == 2:
        return found  # Every warp of two values is linear in them.
    if warps.keeps_sign(rows, zero):
        for family in (*free, kernel.FAMILY):
            tried(Recipe(family, "log", warps.Warp.of(rows, zero, 0)))
    if (unwarped := first.get(metric.FAMILY.name)) and (
        warp := _best_warp(unwarped, sites, rows, zero)
    ):
        for family in free:
            tried(Recipe(family, "scores", warp))
    return found


def fitted(
    recipe: Recipe,
    sites: Sites,
    rows: Array,
    previous: Member | None = None,
    base: Member | None = None,
) -> Member | None:
    """The fit, unless it does not suit or breaks down. Runs beyond its limit only check it."""
    family, warp = recipe.family, recipe.warp
    # A full metric has d² parameters, but the series kernel learns which of many inputs matter.
    most_dim = MOST_DIM if family is kernel.FAMILY else family.most_dim
    if sites.space.polynomials.dim > most_dim or (len(rows) > 1 and not family.many_rows):
        return None
    first, rest = np.split(np.arange(sites.count), [family.most_points])
    with np.errstate(all="ignore"):
        targets = rows - base(sites) if base else warp(rows) if warp else rows
        scale = (np.abs(targets).max() or 1.0) if base else 1.0
        start = previous.surrogate.function if previous and previous.surrogate else None
        try:
            design = (sites[first] if len(rest) else sites).design(recipe.view)
            surrogate = family.fit(design, targets[:, first] / scale, start)
        except np.linalg.LinAlgError:
            return None
        if not surrogate:
            return None
        left_out = scale * surrogate.left_out_residuals
        if base:
            # Leaving a run out of the base as well raises its residual by 1/(1 − leverage).
            left_out *= np.abs(base.left_out / targets)[:, first].clip(1, FOLDS**2)
        elif warp:
            left_out = rows[:, first] - warp.inverse(targets[:, first] - left_out)
        member = Member(recipe, surrogate, left_out, scale, base)
        if len(rest):
            member = replace(
                member, left_out=np.hstack([left_out, rows[:, rest] - member(sites[rest])])
            )
    return member if _is_tame(member.left_out) else None


def cross_validated(member: Member, sites: Sites, rows: Array) -> tuple[Array, list[Member]]:
    """Residuals that the member's learning has not seen, and its fits without each fold of runs.

    Leave-one-out residuals flatter a kernel that was learned on the same runs. So the kernel is
    learned again without a fold, and then conditioned on all runs but one of that fold. A
    parametric fit goes on from the member's own, and predicts the fold.
    """
    left_out, recipe = member.left_out.copy(), member.recipe
    parts: list[Member] = []
    if not recipe or sites.count < 2 * FOLDS:
        return left_out, parts
    # Most of very many runs are unseen already, since a kernel learns from only some.
    learning = recipe.family.many_rows and sites.count <= 2 * metric.LEARNING_POINTS
    for fold in np.array_split(np.arange(min(sites.count, recipe.family.most_points)), FOLDS):
        others = np.delete(np.arange(sites.count), fold)
        known, values = sites[others], rows[:, others]
        base = fitted(recipe.base, known, values, member.base) if recipe.base else None
        part = fitted(recipe, known, values, None if learning else member, base)
        if not part or (recipe.base and not base):
            continue
        missed = np.zeros_like(left_out)
        missed[:, fold] = rows[:, fold] - part(sites[fold])
        if not _is_tame(missed):
            continue
        parts.append(replace(part, left_out=missed))
        # This base has not seen the fold, so its leverage there is nil.
        unseen = replace(base, left_out=0 * rows) if base else None
        if not recipe.family.many_rows:
            left_out[:, fold] = missed[:, fold]
        elif learning and (whole := fitted(recipe, sites, rows, part, unseen)):
            left_out[:, fold] = whole.left_out[:, fold]
    return left_out, parts


def _is_tame(residuals: Array) -> bool:
    """Whether a fit to values of about unit range has kept any of their digits."""
    return bool((np.abs(residuals) < 1 / np.finfo(float).eps).all())


def _best_warp(member: Member, sites: Sites, rows: Array, zero: float) -> warps.Warp | None:
    """The warp with the least left-out error under the member's kernel, if any beats none."""
    assert member.recipe
    tried = warps.candidates(rows, zero)
    targets = np.vstack([warp(rows) for warp in tried])
    if not (together := fitted(member.recipe, sites, targets, member)):
        return None
    predictions = zip(tried, targets - together.left_out, strict=True)
    left_out = [member.left_out[0], *(rows[0] - warp.inverse(z) for warp, z in predictions)]
    return [None, *tried][np.average(np.square(left_out), 1, sites.weights).argmin()]
