"""What `riesz invert` prints, writes and draws of the curves that it has recovered."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from riesz import files
from riesz.cli.app import say
from riesz.cli.curves import Curve
from riesz.cli.operators import UNITS, Instrument
from riesz.cli.report import Report
from riesz.files.names import unit_in
from riesz.phrases import with_interval

# By the unit of an impedance's frequencies, the prefix of its times, inductances and capacitances.
INVERSE_PREFIXES = {"kHz": "m", "MHz": "µ", "GHz": "n"}


class Recovered(NamedTuple):
    """One f: a reconstruction, and the curve's column in it if that is a stack."""

    name: str
    s: Any
    column: int | None
    message: str

    def own(self, values: Any) -> Any:
        """This curve's part of something that the reconstruction holds for each curve."""
        if self.column is None or values is None:
            return values
        return values[self.column] if isinstance(values, list) else values[..., self.column]

    def data(self) -> dict[str, Any]:
        """Its findings, under the names of the reconstruction's attributes."""
        s = self.s
        found: dict[str, Any] = {}
        for name, (estimate, interval) in _quantities(s).items():
            found[name] = {"estimate": self.own(estimate), "interval": [*map(self.own, interval)]}
        parameters = {name: found.pop(f"_{name}") for name in s.parameters}
        names = "peaks", "noise", "noise_model", "outliers", "regularization", "baseline", "phase"
        found |= {name: self.own(getattr(s, name)) for name in names}
        fitted = parameters.get("factor", {}).get("estimate")
        if factor := fitted or getattr(s.operator, "factor", 0):
            found["factor"] = factor
        message = self.message.replace("leave out --nonnegative", "pass --signed")
        return {"domain": s.operator.domain, **found, "parameters": parameters, "message": message}


@lru_cache(1)  # The curves of a stack ask in turn.
def _quantities(s: Any) -> dict[str, Any]:
    found = {"integral": s.integral()}
    if s.operator.log:
        found["log_mean"] = s.log_mean()
    elif s.operator.name == "Dipolar":
        found["mean"] = s.mean()
    return found | {f"_{name}": quantity for name, quantity in s.parameters.items()}


def _with_intervals(data: dict[str, Any]) -> Iterator[tuple[str, Any, Any]]:
    """The label, the estimate and the interval of each single number."""
    labels = {"integral": "area", "log_mean": "log mean", "mean": "mean"}
    found = {label: data[key] for key, label in labels.items() if key in data} | data["parameters"]
    return ((label, each["estimate"], each["interval"]) for label, each in found.items())


def of_one(recovered: Recovered, sources: list[str], symbol: str) -> Report:
    """A few lines."""
    s, report = recovered.s, Report(data := recovered.data())
    for source in sources:
        report.add("Data", source)
    report.add("Domain", "{} from {:.4g} to {:.4g}".format(symbol, *data["domain"]))
    for label, estimate, interval in _with_intervals(data):
        report.add(
            label.capitalize().replace("_", " "), with_interval(estimate, interval, s.confidence)
        )
    for number, peak in enumerate(s.peaks, 1):
        position = with_interval(peak.position, peak.position_interval)
        area = with_interval(peak.area, peak.area_interval)
        report.add(f"Peak {number}", f"{symbol} = {position}, area {area}, width {peak.width:.2g}")
    for baseline in s.baseline if isinstance(s.baseline, list) else [s.baseline]:
        if baseline is not None:
            report.add("Baseline", ", ".join(f"{k}{v:.5g}" for k, v in _terms(baseline).items()))
    if phases := [f"{np.degrees(phase):.1f}°" for phase in np.ravel(s.phase) if phase]:
        report.add("Phase", ", ".join(phases))
    sizes = s.noise if isinstance(s.noise, list) else [s.noise]
    for size, model in zip(sizes, np.ravel(s.noise_model), strict=True):
        report.add("Noise", f"{np.mean(size):.3g}; {model}")
    # Real instruments seldom pass every check, so a finding is a warning and not a failure.
    if s.converged:
        report.add("Checks", data["message"])
        if any(map(np.size, s.outliers)):  # Those who take only the JSON should hear of it too.
            say(f"note: {data['message']}")
    else:
        say(f"warning: {data['message']}")
    return report


def of_many(recovered: list[Recovered], symbol: str, like: "files.Table") -> Report:
    """A table with a row for each curve."""
    found: list[dict[str, Any]] = [{"curve": each.name} | each.data() for each in recovered]
    rows = []
    for data in found:
        numbers = list(_with_intervals(data))
        for k, peak in enumerate(data["peaks"], 1):
            numbers.append((f"peak {k} {symbol}", peak.position, peak.position_interval))
            numbers.append((f"peak {k} area", peak.area, peak.area_interval))
        row = {"curve": data["curve"], "noise": np.mean(data["noise"])}
        if data["baseline"] is not None:
            terms = np.ravel(data["baseline"])
            names = ["R", "L", "1/C"] if len(terms) == 3 else ["baseline", "baseline slope"]
            row |= dict(zip(names, terms, strict=False))
        for label, estimate, (low, high) in numbers:
            row |= {label: estimate, f"{label} low": low, f"{label} high": high}
        rows.append({label: np.ravel(cell)[0] for label, cell in row.items()})
    doubted = {id(e.s): (e, data) for e, data in zip(recovered, found, strict=True)}
    for each, data in doubted.values():
        if not each.s.converged:
            where = each.name if each.column is None else "Counting the curves from 0"
            say(f"warning: {where}: {data['message']}")
    return Report({"curves": found}, table=files.format_table(pd.DataFrame(rows), like=like))


def _terms(baseline: Any) -> dict[str, float]:
    """The coefficients, each after its label. Only the series terms of an impedance are three."""
    terms = np.ravel(baseline)
    if len(terms) != 3:
        return dict(zip(["", "slope "], terms, strict=False))
    resistance, inductance, elastance = terms
    found = {"R = ": resistance, "L = ": inductance, "C = ": elastance and 1 / elastance}
    return {label: value for label, value in found.items() if value}


def tabulated(recovered: list[Recovered], symbol: str) -> pd.DataFrame:
    """f and its band at each node. Several curves follow one another, each row with its name."""
    parts, read = [], lru_cache(1)(lambda s: (s(s.grid.nodes), *s.band(s.grid.nodes)))
    for each in recovered:
        values = dict(zip(["f", "low", "high"], map(each.own, read(each.s)), strict=True))
        name = {"curve": each.name} if len(recovered) > 1 else {}
        parts.append(pd.DataFrame(name | {symbol: each.s.grid.nodes} | values))
    return pd.concat(parts)


def figure(recovered: list[Recovered], curve: Curve, instrument: Instrument) -> Any:
    """The axes take the table's names and units, unless the operator has its own."""
    from riesz.inversion.figure import compared

    s, labels, unit = recovered[0].s, {}, instrument.unit(curve.x_name)
    if instrument.kind[0] == "Impedance":
        if prefix := INVERSE_PREFIXES.get(unit):
            labels = {"x": f"frequency ({unit})", "t": f"relaxation time ({prefix}s)"}
        if ohms := unit_in(curve.y_name):
            labels["y"] = f"Z ({ohms})"
    elif instrument.kind[0] not in UNITS:
        if curve.table.has_header:
            labels = {"x": curve.x_name, "y": curve.y_name if len(recovered) == 1 else "data"}
        if unit:
            unit = f"1/{unit}" if instrument.kind[0] == "Laplace" else unit
            labels["t"] = f"{s.operator.labels.t or s.operator.symbol} ({unit})"
    names = [each.name for each in recovered]
    if all(each.s is s for each in recovered):
        return s.plot(labels=labels, names=names)
    return compared([each.s for each in recovered], labels, names)
