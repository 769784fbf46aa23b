"""A study in sentences and tables, for the terminal and for the page alike."""

import textwrap
from typing import NamedTuple

import numpy as np

from riesz.checks import Array
from riesz.files.names import MOST_LISTED
from riesz.phrases import count, percent, rounded
from riesz.study.answer import Answer, Indices
from riesz.study.failures import ALLOWED_FOR
from riesz.study.report.findings import FEW_OUTPUTS, Findings

MOST_DIGITS = 5  # a reader has no use for more, however small the error
WIDTH = 100  # of a line of text


class Section(NamedTuple):
    """A title, a conclusion in words, and tables whose first rows are their headers."""

    title: str
    conclusion: str
    tables: list[list[list[str]]]


class Summary(NamedTuple):
    """`sections` has one entry for each of the findings' shown outputs, after any for a series."""

    headline: str
    sections: list[Section]
    warnings: list[str]

    def __str__(self) -> str:
        parts = [self.headline]
        for section in self.sections:
            parts.append(f"{section.title}\n{textwrap.fill(section.conclusion, WIDTH)}".rstrip())
            parts += map(_aligned, section.tables)
        return "\n\n".join([*parts, *(textwrap.fill(text, WIDTH) for text in self.warnings)])


def summarised(findings: Findings) -> Summary:
    """All that the findings say."""
    analysis = findings.analysis
    headline = (
        f"A study of {count(analysis.measure.dim, 'input')} from "
        f"{count(len(analysis.table), 'run')}, with {percent(analysis.confidence)} intervals."
    )
    sections = [_of_output(findings, output) for output in findings.shown]
    if findings.outputs.places is not None:
        sections.insert(0, _of_series(findings))
    note = analysis.failure_note and f"{analysis.failure_note} {ALLOWED_FOR}"
    answers = [*findings.statistics, findings.sensitivities]
    doubts = [
        answer.message.removesuffix(note).strip() for answer in answers if not answer.converged
    ]
    return Summary(headline, sections, list(dict.fromkeys(filter(None, [note, *doubts]))))


def _of_output(findings: Findings, output: int) -> Section:
    name = findings.outputs.names[output]
    limits = findings.limits(output).items()
    titles = {key: f"probability {side} {limit:.10g}" for key, (side, limit) in limits}
    statistics = [["", "Estimate", "Interval"]] + [
        [_capitalised(titles.get(a.question, a.question)), *_cells(findings, a, output)]
        for a in findings.statistics
    ]
    if findings.analysis.flat[output]:
        same = (
            "Every run gave the same value. The intervals allow for a rare case that they missed."
        )
        return Section(f"Answers for {name}", same, [statistics])
    shares = [["Share of the variance", *map(_capitalised, findings.shares)]] + [
        [
            findings.analysis.names[row],
            *(_share(s[:, row, output]) for s in findings.shares.values()),
        ]
        for row in findings.ranked(output)
    ]
    conclusion = f"{_drivers(findings, output)} {_check(findings, output)}"
    return Section(f"Answers for {name}", conclusion, [statistics, shares])


def _of_series(findings: Findings) -> Section:
    _, axis, places = findings.outputs
    assert places is not None
    table = [[axis, *(_capitalised(answer.question) for answer in findings.statistics)]]
    for output in np.unique(np.linspace(0, len(places) - 1, FEW_OUTPUTS).round().astype(int)):
        cells = (_cells(findings, answer, output) for answer in findings.statistics)
        table.append([f"{places[output]:.6g}", *(f"{value} ({ends})" for value, ends in cells)])
    widest = f"It varies most at {axis} {places[findings.shown[0]]:.6g}."
    return Section(f"A series of {len(places):,} results", widest, [table])


def _drivers(findings: Findings, output: int) -> str:
    """Name the leading input, or those whose intervals do not tell them from it."""
    ranked, names = findings.ranked(output), findings.analysis.names
    value, low, high = [*findings.shares.values()][-1][:, :, output]
    rivals = [names[row] for row in ranked if high[row] >= low[ranked[0]]]
    if len(rivals) > 1:
        some = f": it may be {', '.join(rivals[:-1])} or {rivals[-1]}"
        return f"No single input clearly matters most{some * (len(rivals) <= MOST_LISTED)}."
    verb = "has a part in" if isinstance(findings.sensitivities, Indices) else "accounts for"
    share = f"{value[ranked[0]]:.0%} of the variance"
    return f"The input that matters most is {names[ranked[0]]}, which {verb} {share}."


def _check(findings: Findings, output: int) -> str:
    if not findings.analysis.emulator.is_checked:
        return (
            "There are too few runs to check the surrogate, so the shares are only a rough guide."
        )
    miss = findings.miss(output)
    size = "under 0.01%" if miss < 1e-4 else f"{float(f'{100 * miss:.2g}'):g}%"
    text = f"On runs that it has not seen, the surrogate errs by {size} of the standard deviation."
    poor = " That is a poor fit, so the inputs' shares and effects are only a rough guide."
    return text + poor * findings.fits_poorly(output)


def _cells(findings: Findings, answer: Answer, output: int) -> tuple[str, str]:
    """An estimate and its interval, to the second digit of the half-width."""
    value, low, high = map(float, findings.ends(answer)[:, output])
    least = abs(value) * 10 ** (2 - MOST_DIGITS)
    half = max((high - low) / 2, least)
    if not np.isfinite(half):
        return f"{value:.3g}", f"{low:.3g} to {high:.3g}"
    # An interval that is too narrow for these digits shows as their last one.
    if half == least and low < high:
        low, high = min(low, value - least / 10), max(high, value + least / 10)
        high = min(high, 1) if answer.question.startswith("probability") else high
    # An estimate far below the upper end, as a small probability may be, keeps its own digits.
    own = min(half, abs(value)) if low >= 0 and value else half
    return rounded(value, own), f"{rounded(low, own)} to {rounded(high, half)}"


def _share(found: Array) -> str:
    value, low, high = 100 * found
    return f"{value:.1f}% ({np.floor(10 * low) / 10:.1f} to {np.ceil(10 * high) / 10:.1f})"


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def _aligned(table: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join("  ".join(["", *map(str.ljust, row, widths)]).rstrip() for row in table)
