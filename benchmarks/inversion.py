"""riesz.invert beside its peers, on kinds of `calibration.inverse`. All but one are sealed."""

import time
from functools import partial
from itertools import count, islice

import numpy as np

from benchmarks import inversion_fields as fields
from benchmarks import inversion_instruments as real
from benchmarks import inversion_peers as peers
from benchmarks.harness import run_parts, table
from calibration.inverse import JOB
from calibration.trials import quietly
from riesz.operators import Abel

KINDS = {kind.name: kind for kind in JOB.kinds}
HEADER = ["problems", "peer", "runs", "our error", "peer / ours", "worst", "we win", "time"]

TIKHONOV = {
    "Tikhonov, GCV": partial(peers.tikhonov_gcv, order=0),
    "second difference, GCV": partial(peers.tikhonov_gcv, order=2),
    "second difference, best λ": peers.best_tikhonov,
}


def ours(problem):
    return problem.invert()(problem.truth.points)


def drawn(kind, runs, suits=lambda problem: True):
    """The first problems of a kind that a peer can take."""
    return list(islice(filter(suits, map(KINDS[kind].problem, count())), runs))


def measured(problems, methods):
    """For riesz and each peer, the error and the processor time on each problem."""

    def run(method, problem):
        start = time.process_time()
        found = quietly(partial(method, problem))
        return peers.error(problem, found), time.process_time() - start

    methods = {"ours": ours} | methods
    return {name: np.array([run(each, p) for p in problems]) for name, each in methods.items()}


def rows(label, results):
    """Medians of the peers' errors and times over ours, and the least ratio of the errors."""
    own, found = results["ours"], []
    for name in list(results)[1:]:
        errors, seconds = (results[name] / own).T
        ratios = np.median(errors), errors.min(), f"{np.mean(errors > 1):.0%}", np.median(seconds)
        found.append([label, name, len(own), np.median(own[:, 0]), *ratios])
    return found


def compared(kind, runs, methods):
    return rows(kind, measured(drawn(kind, runs), methods))


def specimens():
    kinds = ["any peaks", "any rough", "any edges", "any short"]
    kinds += ["any peaks+", "any rough+", "any slabs+"]
    results = {kind: measured(drawn(kind, 18), TIKHONOV) for kind in kinds}
    for label, group in [("all signed", kinds[:4]), ("all f ≥ 0", kinds[4:]), ("all", kinds)]:
        names = results[kinds[0]]
        results[label] = {name: np.vstack([results[k][name] for k in group]) for name in names}
    table("Random specimens", HEADER, [row for each in results.items() for row in rows(*each)])


def edges():
    method = {"total variation, best weight": peers.best_total_variation}
    kinds = "any edges", "any slabs+", "any edges+"
    found = [row for kind in kinds for row in compared(kind, 18, method)]
    table("Pieces with edges", HEADER, found)


def lines():
    methods = {
        "Richardson–Lucy, 50 steps": peers.richardson_lucy,
        "Richardson–Lucy, best step": peers.best_richardson_lucy,
    }
    found = compared("counted lines+", 18, methods) + compared("line spectra+", 18, methods)
    table("Line spectra in counts", HEADER, found)


def abel():
    def suits(problem):
        return isinstance(problem.operator, Abel) and problem.x[0] == 0

    problems = [
        p for kind in ("any peaks", "any rough", "any edges") for p in drawn(kind, 6, suits)
    ]
    results = measured(problems, {"PyAbel, best method and weight": peers.best_pyabel})
    table("Radial profiles at even offsets", HEADER, rows("peaks, rough and edges", results))


def main(parts=()):
    generated = [specimens, edges, lines, fields.raw_traces, fields.circuits, abel]
    instruments = [real.instruments, real.speed, real.deerlab, real.image]
    run_parts({part.__name__: part for part in generated + instruments}, parts)
