"""riesz.invert beside Tikhonov with GCV, DeerLab, pytikhonov, PyAbel and SciPy's lsqr."""

import multiprocessing
import subprocess
import sys
import time
import warnings

import numpy as np
from scipy.sparse.linalg import lsqr

import riesz
from benchmarks import inversion_problems as problems
from benchmarks.harness import (
    Unavailable,
    geometric_mean,
    peer,
    run_parts,
    shared,
    shared_module,
    table,
    timed,
)
from examples import abel_image, impedance, light_scattering, nmr_decay, nmr_map, nmr_recovery
from riesz import operators

SEEDS = 5
# The first-kind problems use seeds that no tuning has seen.
FRESH = range(500, 510)
# DeerLab is stopped after this long, which leaves a lower bound on its time.
DEERLAB_SECONDS = 60


def error(found, truth):
    return np.linalg.norm(found - truth) / np.linalg.norm(truth)


def covered(band, truth):
    # A non-negative band may be [0, 0] where the truth is 1e-30.
    slack = 1e-6 * np.max(abs(truth))
    return np.mean((band[0] - slack <= truth) & (truth <= band[1] + slack))


def first_kind(title, suite):
    """200 random points at 1% and 0.1% noise. The rivals are those of the reference script."""
    reference, rows, everything = shared_module("sketches/inverse.py"), [], []
    for name, problem in suite.items():
        a, f, domain, _ = problem
        runs = []
        for noise, seed in [(noise, seed) for noise in (1e-2, 1e-3) for seed in FRESH]:
            x, y = reference.observe(problem, noise, np.random.default_rng(seed))
            t, matrix = reference.discretise(problem, x)
            s = riesz.invert(operators.Fredholm(a, domain), x, y)
            fits = s(t), *(reference.tikhonov_gcv(matrix, y, order) for order in (0, 2))
            runs.append([*(error(fit, f(t)) for fit in fits), covered(s.band(t), f(t))])
        rows.append([name, *summary(runs)])
        everything += runs
    header = [
        "problem",
        "error",
        "Tikhonov / ours",
        "2nd difference / ours",
        "worst run",
        "covered",
    ]
    table(title, header, [*rows, ["all", *summary(everything)]])


def summary(runs):
    ours, plain, second, coverage = np.transpose(runs)
    ratios = geometric_mean(plain / ours), geometric_mean(second / ours)
    return geometric_mean(ours), *ratios, np.max(ours / np.minimum(plain, second)), coverage.mean()


def nine():
    suite = shared_module("sketches/inverse.py").PROBLEMS
    first_kind("Nine classic problems", suite)


def further():
    first_kind("Twelve further problems", problems.FURTHER)


def unseen():
    first_kind("Problems that nothing was tuned on", problems.UNSEEN)


def spectra():
    """Non-negative decays: how often the bands and the intervals hold the truth."""
    operator, rows, rng = operators.Decay((0.1, 1e4)), [], np.random.default_rng(1)
    u = np.linspace(*np.log(operator.domain), 20001)
    for name, f in [*problems.SPECTRA.items(), *problems.UNSEEN_SPECTRA.items()]:
        area, runs = np.trapezoid(f(u), u), []
        for x, noise in [(np.geomspace(0.1, 1e4, 100), 0.01), (np.arange(1, 1001.0), 0.002)]:
            exact = operator(lambda T, f=f: f(np.log(T)), x)
            for _ in range(4 * SEEDS):
                y = exact + noise * area * rng.standard_normal(len(x))
                s, T = riesz.invert(operator, x, y, nonnegative=True), np.exp(u[::100])
                runs.append([
                    error(s(T), f(u[::100])),
                    covered(s.band(T), f(u[::100])),
                    covered(s.integral().interval, area),
                    covered(s.mean(np.log).interval, np.trapezoid(u * f(u), u) / area),
                ])  # fmt: skip
        rows.append([name, *np.mean(runs, axis=0)])
    table("Non-negative spectra", ["spectrum", "error", "band", "area", "log mean"], rows)


def instruments():
    def run(example, path):
        return example.invert(*example.read(shared("data/" + path)))

    decay, recovery = run(nmr_decay, "nmr/CPMG_bunter.txt"), run(nmr_recovery, "nmr/IR_bunter.txt")
    circuit = run(impedance, "impedance/Circuit3_EIS_1.z")
    found = [
        ("CPMG log mean", decay.log_mean(), 12.777),
        ("CPMG volume", decay.integral(), 22.078),
        ("IR log mean", recovery.log_mean(), 17.435),
        ("IR volume", recovery.integral(), 21.764),
        ("DLS mean rate", run(light_scattering, "dls/alv_90deg.ASC").mean(), 0.70),
        ("R0", circuit.baseline[0], 1506),
        ("R1", circuit.integral(), 4630),
        ("τ log mean", circuit.log_mean(), 9.35e-5),
    ]
    rows = [
        [name, f"{float(q):.5g}", f"{ref}", f"{float(q) / ref - 1:+.2%}"] for name, q, ref in found
    ]
    table("Instruments", ["quantity", "ours", "reference", "difference"], rows)


def with_bands(times, signal):
    s = nmr_decay.invert(times, signal)
    s.band(s.grid.nodes)
    return s


def phased_matrix(times, signal):
    """What a matrix-based peer needs: 200 nodes, and data that are already phased."""
    phased = (signal * np.exp(-1j * np.angle(signal[:100].sum()))).real
    return np.exp(-times[:, None] / np.geomspace(0.1, 1e4, 200)), phased


def speed():
    pytikhonov, path = peer("pytikhonov"), shared("data/nmr/CPMG_bunter.txt")
    decay, two = nmr_decay.read(path), nmr_map.read(shared("data/nmr/T1IRT2.dat"))

    def l_curve():
        matrix, y = phased_matrix(*decay)
        return pytikhonov.lcorner(pytikhonov.TikhonovFamily(matrix, np.eye(200), y))

    (ours, _), (theirs, _) = timed(lambda: with_bands(*decay)), timed(l_curve)
    mapping, s = timed(lambda: nmr_map.invert(*two))
    script = (
        "import re, sys; from examples.nmr_decay import invert, read; "
        "s = invert(*read(sys.argv[1])); s.band(s.grid.nodes); "
        "print(re.search(r'VmHWM:\\s*(\\d+)', open('/proc/self/status').read())[1])"
    )
    peak = int(subprocess.check_output([sys.executable, "-c", script, path])) / 1e3
    rows = [
        ["CPMG with bands", ours, f"peak memory of the process {peak:.0f} MB"],
        ["CPMG, pytikhonov's L-curve", theirs, f"{theirs / ours:.1f} times ours"],
        ["T1–T2 map", mapping, f"{mapping / ours:.1f} CPMGs; RMS residual {s.residuals.std():.1f}"],
    ]
    table("Relaxation data", ["job", "seconds", ""], rows)


def deerlab_fit(report):
    """Say when the data are ready, and then how long DeerLab took."""
    package, decay = peer("deerlab"), nmr_decay.read(shared("data/nmr/CPMG_bunter.txt"))
    report.send("ready")
    start, (matrix, y) = time.perf_counter(), phased_matrix(*decay)
    package.snlls(y, matrix, lbl=np.zeros(200), reg=True).linUncert.ci(95)
    report.send(time.perf_counter() - start)


def deerlab():
    """DeerLab runs in a process of its own, so that it can be stopped. Imports are not timed."""
    peer("deerlab")
    decay = nmr_decay.read(shared("data/nmr/CPMG_bunter.txt"))
    ours, _ = timed(lambda: with_bands(*decay))
    context = multiprocessing.get_context("spawn")
    reports, report = context.Pipe(duplex=False)
    process = context.Process(target=deerlab_fit, args=[report], daemon=True)
    process.start()
    report.close()
    try:
        reports.recv()
        if reports.poll(DEERLAB_SECONDS):
            row = [theirs := reports.recv(), theirs / ours]
        else:
            row = [f"stopped at {DEERLAB_SECONDS}", f"over {DEERLAB_SECONDS / ours:.0f}"]
    except EOFError:
        raise Unavailable("DeerLab's process died, perhaps for lack of memory") from None
    finally:
        process.kill()
        process.join()
    table("CPMG with bands", ["ours (s)", "DeerLab (s)", "ratio"], [[ours, *row]])


def pyabel_fits(abel, even):
    """PyAbel's unregularised inversions of data on even radii, and its two tunable families."""
    dr, quiet = 1 / (len(even) - 1), {"basis_dir": None, "verbose": False}
    plain = [
        abel.basex.basex_transform(even, dr=dr, **quiet),
        *(abel.daun.daun_transform(even, degree=k, dr=dr, **quiet) for k in range(4)),
        *(abel.hansenlaw.hansenlaw_transform(even, dr=dr, hold_order=k) for k in (0, 1)),
        abel.dasch.two_point_transform(even, basis_dir=None, dr=dr),
        abel.dasch.three_point_transform(even, basis_dir=None, dr=dr),
        abel.dasch.onion_peeling_transform(even, basis_dir=None, dr=dr),
        abel.onion_bordas.onion_bordas_transform(even, dr=dr),
        abel.direct.direct_transform(even, dr=dr, backend="python"),
    ]
    strengths = np.geomspace(0.1, 1e6, 22)
    basex = [abel.basex.basex_transform(even, reg=reg, dr=dr, **quiet) for reg in strengths]
    penalties = [(kind, reg) for kind in ("diff", "L2", "L2c") for reg in strengths]
    return plain, basex, [abel.daun.daun_transform(even, reg=p, dr=dr, **quiet) for p in penalties]


def abel():
    """80 random radii, with noise of 2% of the peak. PyAbel gets them interpolated to even ones."""
    package, operator, r = peer("abel"), operators.Abel(1.0), np.linspace(0, 1, 80)
    for title, suite in [
        ("Abel", problems.PROFILES),
        ("Abel, further profiles", problems.FURTHER_PROFILES),
    ]:
        rows = []
        for name, f in suite.items():
            runs, plains = [], []
            for seed in range(SEEDS):
                rng = np.random.default_rng(seed)
                x = np.sort(rng.random(80))
                y = operator(f, x)
                y += 0.02 * y.max() * rng.standard_normal(80)
                s = riesz.invert(operator, x, y)
                with warnings.catch_warnings(action="ignore"):
                    fits = pyabel_fits(package, np.interp(r, [*x, 1], [*y, 0]))
                plain, basex, daun = ([error(fit, f(r)) for fit in group] for group in fits)
                runs.append([error(s(r), f(r)), min(basex), min(daun), covered(s.band(r), f(r))])
                plains.append(plain)
            *errors, coverage = np.transpose(runs)
            ours, *tuned = map(geometric_mean, errors)
            rivals = min(map(geometric_mean, np.transpose(plains))), *tuned
            rows.append([name, ours, *np.divide(rivals, ours), coverage.mean()])
        *columns, coverage = np.array([row[1:] for row in rows]).T
        header = [
            "profile",
            "error",
            "unregularised / ours",
            "basex / ours",
            "daun / ours",
            "covered",
        ]
        table(title, header, [*rows, ["all", *map(geometric_mean, columns), coverage.mean()]])


def image():
    package, half = peer("abel"), abel_image.read(shared("data/abel/O2-ANU1024.txt.bz2"))

    def basex():
        package.basex.cache_cleanup()
        return package.basex.basex_transform(half, basis_dir=None, verbose=False)

    jobs = {"ours": lambda: abel_image.invert(half), "basex": basex}
    runs = {name: timed(job) for name, job in jobs.items()}
    rows = [[name, took, abel_image.rings(found).tolist()] for name, (took, found) in runs.items()]
    table("1,024 rows of 512 pixels, with nothing cached", ["method", "seconds", "rings"], rows)


def tomography():
    """10,000 random rays with 2% noise. lsqr gets the same 128 × 128 matrix."""
    operator, rng, rows = operators.Radon(1.0), np.random.default_rng(0), []
    grid = operator.grid(128, degree=1)
    inside = operator.support(grid.nodes)
    for f in (problems.phantom, problems.blobs):
        x, t = rng.uniform([0, -1], [np.pi, 1], (10_000, 2)), grid.nodes[inside]
        y = operator(f, x)
        y += 0.02 * np.sqrt(np.mean(y**2)) * rng.standard_normal(len(y))
        matrix = operator.matrix(x, grid)
        theirs = min(error(lsqr(matrix, y, iter_lim=k)[0][inside], f(t)) for k in range(1, 31))
        seconds, s = timed(lambda x=x, y=y: riesz.invert(operator, x, y), repeats=1, warm=False)
        drawing, band = timed(lambda s=s, t=t: s.band(t), repeats=1, warm=False)
        rows.append([f.__name__, error(s(t), f(t)), theirs, covered(band, f(t)), seconds, drawing])
    table("Tomography", ["image", "error", "best lsqr", "covered", "seconds", "band (s)"], rows)


def main(parts=()):
    everything = [
        nine,
        further,
        unseen,
        spectra,
        instruments,
        speed,
        deerlab,
        abel,
        image,
        tomography,
    ]
    run_parts({part.__name__: part for part in everything}, parts)
