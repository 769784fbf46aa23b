"""riesz demo"""

from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Option

import riesz
from riesz import plots
from riesz.checks import Array
from riesz.cli.options import Seed, command
from riesz.cli.outputs import check_outputs, draw, unused_name
from riesz.cli.report import Report, attributes
from riesz.phrases import with_error, with_interval

TRAINING_ROWS, NOISE = 150, 0.1
# The position, width in ln T, and area of each peak of the relaxation spectrum.
PEAKS = ((3.0, 0.45, 0.4), (60.0, 0.45, 0.6))
_TRUTH = {"color": "black", "linestyle": "--", "linewidth": 1, "label": "truth"}


@command
def demo(
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Where to draw; by default, riesz-demo.png.")
    ] = None,
    seed: Seed = 0,
) -> Report:
    """Run all three jobs on generated data, and compare each answer with the truth.

    \b
    Example:
      riesz demo --plot demo.pdf
    """
    check_outputs(plot=plot)
    report, rng = Report({}), np.random.default_rng(seed)
    panels = [job(report, rng) for job in (_integrate, _regress, _invert)]
    draw(lambda: _figure(panels), plot or unused_name("riesz-demo.png"), report)
    return report


def _integrate(report: Report, rng: np.random.Generator) -> Any:
    def f(X: Array) -> Array:
        return np.hypot(X[:, 0] - X[:, 2], X[:, 1] - X[:, 3])

    result = riesz.integrate(f, riesz.Uniform([0] * 4, 1), rtol=1e-3, rng=rng)
    truth = (2 + np.sqrt(2) + 5 * np.arcsinh(1)) / 15
    by_chance = (1.96 * np.std(np.asarray(result.values)) / result.error) ** 2
    report.data["integrate"] = attributes(result, "estimate", "error", "n_evals") | {"truth": truth}
    report.add("Integrate", "the mean distance between two points in the unit square")
    report.add(
        "  found", f"{with_error(result.estimate, result.error)} in {result.n_evals:,} evaluations"
    )
    report.add(
        "  truth", f"{truth:.6f}; Monte Carlo would need {round(by_chance, -3):,.0f} for that error"
    )

    def panel(ax: Any) -> None:
        result.plot(ax=ax)
        ax.axhline(truth, **_TRUTH)
        ax.set_title("Integrate")

    return panel


def _regress(report: Report, rng: np.random.Generator) -> Any:
    def truth(x: Array) -> Array:
        return np.sin(3 * x) * np.exp(-x / 3)

    x, t = rng.uniform(0, 6, TRAINING_ROWS), np.linspace(0, 6, 1000)
    y, fresh = (truth(at) + rng.normal(0, NOISE, len(at)) for at in (x, t))
    model = riesz.SpectralRegressor().fit(x[:, None], y)
    fitted, (low, high) = model.predict(t[:, None]), model.predict_interval(t[:, None])
    error = np.sqrt(np.mean((fitted - truth(t)) ** 2))
    coverage = np.mean((low <= fresh) & (fresh <= high))
    report.data["regress"] = {"rmse": error, "coverage": coverage}
    report.add("Regress", f"a damped wave, from {TRAINING_ROWS} points with noise {NOISE}")
    report.add("  found", f"a curve within {error:.3f} of the truth (root mean square)")
    report.add("  check", f"its 95% intervals hold {coverage:.0%} of {len(t):,} new values")

    def panel(ax: Any) -> None:
        plots.curve(t, fitted, low, high, xlabel="x", ylabel="y", ax=ax)
        ax.plot(x, y, ".", color="0.4", markersize=3)
        ax.plot(t, truth(t), **_TRUTH)
        ax.set_title("Regress")

    return panel


def _invert(report: Report, rng: np.random.Generator) -> Any:
    def truth(T: Array) -> Array:
        bells = (area / w * np.exp(-((np.log(T / at) / w) ** 2) / 2) for at, w, area in PEAKS)
        return sum(bells) / np.sqrt(2 * np.pi)

    A, x = riesz.operators.Decay((0.2, 1000)), np.geomspace(0.05, 2000, 400)
    s = riesz.invert(A, x, A(truth, x) + rng.normal(0, 5e-4, len(x)), nonnegative=True, rng=rng)
    area = s.integral()
    report.data["invert"] = {"integral": attributes(area, "estimate", "interval"), "peaks": s.peaks}
    found = " and ".join(f"{peak.position:.3g}" for peak in s.peaks)
    report.add("Invert", f"a spectrum of time constants, from {len(x)} points of a noisy decay")
    report.add("  found", f"peaks at {found}; area {with_interval(area.estimate, area.interval)}")
    report.add("  truth", f"peaks at {' and '.join(f'{peak[0]:g}' for peak in PEAKS)}; area 1")

    def panel(ax: Any) -> None:
        s.plot(ax=ax)
        T = np.geomspace(*A.domain, 300)
        ax.plot(T, truth(T), **_TRUTH)
        ax.set_title("Invert")

    return panel


def _figure(panels: list[Any]) -> Any:
    import matplotlib.pyplot as plt

    _, axes = plt.subplots(1, len(panels), figsize=(12, 3.6), layout="constrained")
    for panel, ax in zip(panels, axes, strict=True):
        panel(ax)
    axes[0].legend(frameon=False)
    return axes[0]
