"""Solving at one λ at a time, where the whole spectrum would cost too much.

λ is then chosen from a few blocks of the rows. The penalty nλ is the ratio of the noise to the
prior's amplitude, which any rows can show. Blocks of neighbours see the detail that the whole
model resolves, and a random block sees the trend. Side by side they make one spectrum, to which
every rule applies. MacKay's iteration on all the rows then corrects the λ of greatest evidence.
"""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from riesz.checks import Array, as_rng
from riesz.filters import Steps
from riesz.gaussian.evidence import fixed_point_factor
from riesz.gaussian.factorizations.base import Factorization
from riesz.gaussian.factorizations.dual_posterior import DualPosterior
from riesz.gaussian.gram import Dense, Gram
from riesz.gaussian.model import Block, LinearModel
from riesz.gaussian.request import Request
from riesz.gaussian.spectral_posterior import SpectralPosterior
from riesz.gaussian.spectrum import Spectrum, dual_spectrum
from riesz.runtime.devices import to_host

# Four blocks of this size take a tenth of a second, and place λ to within about 20%. Where λ is
# known they serve only to draw the path, and half the size will do.
BLOCK, BLOCKS = 400, 4
# MacKay's step goes about 60% of the way to the greatest evidence, so it is raised to this power.
# Another solve is made where λ then moves by a factor between these two.
OVERSHOOT, WORTH_MOVING, FURTHEST = 1.6, 1.3, 10


class Sampled(Factorization):
    """A factorization whose spectrum comes from blocks. The rows must be in random order."""

    corrections: ClassVar[int]  # the most solves that a better λ is worth

    @abstractmethod
    def at(self, request: Request) -> DualPosterior:
        """Fit at the λ or the number of steps that the request gives."""

    @cached_property
    def spectrum(self) -> Spectrum:
        model, request = self.model, self.request
        known = request.is_tikhonov and (request.trusts_hint or request.is_given)
        blocks = _blocks(model, BLOCK // 2 if known else BLOCK)
        return _side_by_side([_on_host(model[model.xp.asarray(rows)]) for rows in blocks], model)

    def first_choice(self, request: Request) -> tuple[Request, SpectralPosterior]:
        """Return the request with the λ that the blocks choose, and their own fit."""
        request = replace(request, pooled=True, rng=as_rng(request.rng))
        hint, seed = request.hint if request.trusts_hint else None, request.rng.integers(2**63)
        of_blocks = SpectralPosterior(self.spectrum, replace(request, rng=seed), hint)
        if not isinstance(request.regularization, Steps):
            request = replace(request, regularization=float(of_blocks.regularization[0]))
        return request, of_blocks

    def solve(self, request: Request | None = None) -> DualPosterior:
        request = request or self.request
        if request.searching:
            return self.at(request)
        first, of_blocks = self.first_choice(request)
        if request.seeks_evidence:
            # A name for the first fit here would keep its factor in memory beside the next.
            sought = replace(first, regularization=request.regularization)
            fit = self.corrected(self.at(first), sought)
        else:
            fit = self.at(first)
            fit.evidence = of_blocks.evidence
        fit.path = of_blocks.path
        return fit

    def corrected(self, fit: DualPosterior, request: Request) -> DualPosterior:
        """Move a fit's λ towards the greatest evidence, among any candidates of the request."""
        for _ in range(self.corrections):
            level, dimension = float(fit.regularization[0]), float(fit.effective_dimension[0])
            factor = fixed_point_factor(*fit.misfit_and_penalty(), dimension, len(self.model))
            better = level * float(np.clip(factor**OVERSHOOT, 1 / FURTHEST, FURTHEST))
            if isinstance(listed := request.regularization, tuple):
                better = listed[np.abs(np.log(np.divide(listed, better))).argmin()]
            if 1 / WORTH_MOVING < better / level < WORTH_MOVING:
                break
            del fit  # its factor may take most of the memory
            fit = self.at(replace(request, regularization=better))
        return fit


def _blocks(model: LinearModel[Gram], size: int) -> list[Array]:
    if len(model) <= 2 * size:
        return [np.arange(len(model))]
    if (points := model.gram.coordinates()) is None:
        return np.array_split(np.arange(min(len(model), BLOCKS * size)), BLOCKS)
    blocks = [np.arange(size)]
    for centre in points[-(BLOCKS - 1) :]:
        offsets = points - centre
        blocks.append(np.sort(np.einsum("ij,ij->i", offsets, offsets).argpartition(size)[:size]))
    return blocks


def _on_host(block: LinearModel[Gram]) -> Spectrum:
    whitened = block.whitened_gram(), block.targets, block.noise.whiten(block.free)
    gram, y, free = map(to_host, whitened)
    return dual_spectrum(LinearModel.of(Dense(gram), y, free=free, sigma=block.sigma))


def _side_by_side(spectra: list[Spectrum], model: LinearModel[Gram]) -> Spectrum:
    """Return the spectrum of a block-diagonal Gram matrix, good for choosing λ but not to fit."""
    count = model.count
    eigenvalues = np.concatenate([each.eigenvalues * each.count / count for each in spectra])
    order = np.argsort(-eigenvalues)

    def blocks() -> Iterator[Block]:
        ranks = [each.free_whitener.shape[1] for each in spectra]
        for place, own in enumerate(spectra):
            for vectors, free, targets in own.blocks():
                wide = [vectors if s is own else np.zeros((len(free), s.freedom)) for s in spectra]
                padding = [(0, 0), (sum(ranks[:place]), sum(ranks[place + 1 :]))]
                yield np.hstack(wide)[:, order], np.pad(free, padding), targets

    return replace(
        spectra[0],
        eigenvalues=eigenvalues[order],
        projections=np.vstack([each.projections for each in spectra])[order],
        rounding=np.sum([each.rounding for each in spectra], axis=0),
        count=count,
        freedom=len(order),
        resolution=max(each.resolution * each.count / count for each in spectra),
        blocks=blocks,
    )
