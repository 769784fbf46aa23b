"""riesz.invert on real measurements: the instruments' own results, and the peers' speed."""

import multiprocessing
import subprocess
import sys
import time

import numpy as np

from benchmarks.harness import Unavailable, peer, shared, table, timed
from examples import abel_image, impedance, light_scattering, nmr_decay, nmr_map, nmr_recovery

# DeerLab is stopped after this long, which leaves a lower bound on its time.
DEERLAB_SECONDS = 60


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


def image():
    package, half = peer("abel"), abel_image.read(shared("data/abel/O2-ANU1024.txt.bz2"))

    def basex():
        package.basex.cache_cleanup()
        return package.basex.basex_transform(half, basis_dir=None, verbose=False)

    jobs = {"ours": lambda: abel_image.invert(half), "basex": basex}
    runs = {name: timed(job) for name, job in jobs.items()}
    rows = [[name, took, abel_image.rings(found).tolist()] for name, (took, found) in runs.items()]
    table("1,024 rows of 512 pixels, with nothing cached", ["method", "seconds", "rings"], rows)
