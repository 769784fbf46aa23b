"""A study as one HTML file, which holds its own figures and runs no script."""

import base64
import io
from collections.abc import Iterator
from functools import partial
from html import escape

import numpy as np
from matplotlib.figure import Figure

from riesz.files.atomic import PathLike, replacing
from riesz.phrases import percent, rounded
from riesz.study.report import figures
from riesz.study.report.findings import Findings
from riesz.study.report.summary import summarised

POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #222; max-width: 60em; margin: 2em auto;
       padding: 0 1em; overflow-wrap: break-word }
h2 { border-bottom: 1px solid #bbb; margin-top: 1.6em }
.table { overflow-x: auto }
table { border-collapse: collapse; margin: .8em 0; font-variant-numeric: tabular-nums }
th, td { text-align: left; padding: .25em 1.6em .25em 0; border-bottom: 1px solid #e4e4e4 }
img { max-width: 100%; margin-top: 1em }
.warning { background: #fff4dc; border-left: 4px solid #d89400; padding: .6em 1em }
"""
READING = (
    "The inputs are uncertain, so the result varies. The mean, the standard deviation and the "
    "figures describe that variation. A 99% quantile is the value that the result stays below 99 "
    "times in 100.",
    "An interval says how well these runs determine an answer: about {confidence} of such "
    "intervals hold the true value. More runs narrow it. It does not allow for errors in the "
    "model itself, or in the laws of its inputs.",
    "An input's share of the variance says how much of the variation it causes. Those with large "
    "shares are the ones worth measuring or controlling better. {shares}",
    "The surrogate is a quick stand-in that is fitted to the runs. It is checked by predicting "
    "each run from the others, and the intervals allow for its errors.",
)
SOBOL = (
    '"Alone" is the share that would go if that input were known exactly. "With interactions" adds '
    "what it causes together with other inputs, so that column can add up to more than 100%."
)
SHAPLEY = (
    "These inputs depend on one another. Shapley effects divide what they cause together among "
    "them, so an input can get a share merely by moving with one that matters."
)


def write(findings: Findings, path: PathLike, title: str) -> None:
    """Write the page, whole or not at all."""
    head = (
        '<!DOCTYPE html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">\n'
        f"{_tag('title', title)}\n<style>{STYLE}</style>\n{_tag('h1', title)}"
    )
    text = "\n".join([head, *_body(findings), "</html>\n"])
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="replace")


def _body(findings: Findings) -> Iterator[str]:
    summary = summarised(findings)
    yield _tag("p", summary.headline)
    yield from (f'<p class="warning">{escape(text)}</p>' for text in summary.warnings)
    panels = [figures.of_series(findings)]
    panels += [figures.of_output(findings, output) for output in findings.shown]
    for section, drawn in zip(summary.sections, filter(None, panels), strict=True):
        yield _tag("h2", section.title) + _tag("p", section.conclusion)
        yield from map(_table, section.tables)
        yield _image(figures.arranged(drawn, Figure), f"Figures. {section.title}")
    yield _tag("h2", "The inputs") + _table(_inputs(findings))
    yield _tag("h2", "How to read this")
    confidence = percent(findings.analysis.confidence)
    shares = SHAPLEY if findings.analysis.measure.marginals is None else SOBOL
    yield from (_tag("p", text.format(confidence=confidence, shares=shares)) for text in READING)


def _inputs(findings: Findings) -> list[list[str]]:
    X, _, weights = findings.analysis.predicted
    ends = np.quantile(X, [0.5, 0.05, 0.95], axis=0, weights=weights, method="inverted_cdf").T
    return [["Input", "Median", "9 of 10 values lie within"]] + [
        [name, near(median), f"{near(low)} to {near(high)}"]
        for name, (median, low, high) in zip(findings.analysis.names, ends, strict=True)
        for near in [partial(rounded, error=(high - low) / 4)]
    ]


def _tag(name: str, text: str) -> str:
    return f"<{name}>{escape(text)}</{name}>"


def _table(rows: list[list[str]]) -> str:
    cells = ("".join(_tag("td" if i else "th", cell) for cell in row) for i, row in enumerate(rows))
    return f'<div class="table"><table>{"".join(f"<tr>{row}</tr>" for row in cells)}</table></div>'


def _image(figure: Figure, description: str) -> str:
    drawing = io.BytesIO()
    figure.savefig(drawing, format="png", dpi=150)
    data = base64.b64encode(drawing.getvalue()).decode()
    return f'<img alt="{escape(description)}" src="data:image/png;base64,{data}">'
