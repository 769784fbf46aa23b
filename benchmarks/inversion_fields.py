"""Raw DEER traces and impedance spectra, each fitted whole by riesz and by its field's own tool."""

import statistics
import time
import warnings

import numpy as np

import riesz
from benchmarks.harness import peer, table
from calibration.inverse.instruments import dipolar_kernel
from riesz.operators import Dipolar, Impedance

HEADER = ["specimens", "our error", "peer over ours: median", "worst", "its time over ours"]


def raw_trace(seed):
    """One to three skewed peaks, at 0.5 to 2% of the modulation depth in noise."""
    rng, r = np.random.default_rng([19, seed]), np.linspace(1.5, 9, 751)
    density = 0
    for _ in range(rng.integers(1, 4)):
        z = (r - rng.uniform(2.6, 5)) / rng.uniform(0.08, 0.4)
        density += rng.uniform(0.3, 1) * np.exp(
            -((z * (1 + rng.uniform(-0.3, 0.3) * np.tanh(z))) ** 2) / 2
        )
    density /= np.trapezoid(density, r)
    x = np.arange(0, rng.uniform(3, 6), 0.016)
    truth = {"depth": rng.uniform(0.15, 0.5), "background": rng.uniform(0.02, 0.2)}
    t = x - truth.setdefault("zero_time", rng.uniform(0.1, 0.35))
    form = np.trapezoid(dipolar_kernel(t[:, None], r) * density, r)
    y = (1 - truth["depth"] * (1 - form)) * np.exp(-truth["background"] * abs(t))
    return x, rng.normal(y, truth["depth"] * rng.uniform(0.005, 0.02)), r, density, truth


def our_distances(x, y, r):
    s = riesz.invert(Dipolar.around(x), x, y, nonnegative=True)
    low, high = s.operator.domain
    inside = (low <= r) & (r <= high)
    s.band(s.grid.nodes)
    return np.where(inside, s(r.clip(low, high)), 0) / s.integral().estimate, s


def deerlab_distances(x, y, r):
    """Its standard model, on the same range of distances, with its default λ and uncertainty."""
    package, grid = peer("deerlab"), np.linspace(*Dipolar.around(x).domain, 100)
    model = package.dipolarmodel(x, grid)
    model.reftime.set(par0=x[y.argmax()], lb=0, ub=0.6)
    return np.interp(r, grid, package.fit(model, y).P, 0, 0)


def spectrum(seed, part):
    """One or two ZARCs and a resistance, with 0.1 to 1% of noise in proportion to |Z|."""
    rng, frequencies = np.random.default_rng([20, seed]), np.geomspace(1e5, 1e-2, 71)
    s, tau = 2j * np.pi * frequencies, np.geomspace(1e-5, 3, 400)
    Z, density = rng.uniform(2, 20), 0

    def zarc(resistance, time, n):
        bell = np.sin(np.pi * n) / (np.cosh(n * np.log(tau / time)) + np.cos(np.pi * n))
        return resistance / (1 + (s * time) ** n), resistance / (2 * np.pi) * bell

    arcs = [
        zarc(rng.uniform(20, 80), 10 ** rng.uniform(-4, -1), rng.uniform(0.65, 0.92))
        for _ in range(rng.integers(1, 3))
    ]
    Z, density = Z + sum(arc for arc, _ in arcs), sum(bell for _, bell in arcs)
    if part == "a lead":
        Z = Z + s * 10 ** rng.uniform(-6, -4.7)
    elif part == "a capacitor":
        Z = Z + 1 / (s * 10 ** rng.uniform(-2, -0.5))
    elif part == "a tail":
        warburg = rng.uniform(3, 20)
        Z, density = Z + warburg / np.sqrt(s), density + warburg / np.pi * np.sqrt(tau)
    noise = 10 ** rng.uniform(-3, -2) * abs(Z) * (rng.normal(size=(len(Z), 2)) @ [1, 1j])
    return frequencies, Z + noise, tau, density


def our_times(frequencies, Z, tau):
    A = Impedance.around(frequencies)
    return riesz.invert(A, frequencies, Z, nonnegative=True, baseline="series")(tau)


def pyimpspec_times(frequencies, Z, tau):
    """Each of its methods that gives a density, by default and with an inductance."""
    package = peer("pyimpspec")
    data = package.DataSet(frequencies, Z)
    for options in ({"inductance": False}, {"inductance": True}, {"method": "tr-nnls"}):
        options = options if "method" in options else options | {"method": "tr-rbf", "num_procs": 1}
        times, values = package.calculate_drt(data, **options).get_drt_data()
        yield np.interp(np.log(tau), np.log(np.sort(times)), values[np.argsort(times)])


def _measured(truth, method, *data):
    """The error of the best curve that a method gives, and the processor time for each."""
    start = time.process_time()
    with warnings.catch_warnings(action="ignore"):
        curves = list(method(*data))
    errors = [np.linalg.norm(found - truth) / np.linalg.norm(truth) for found in curves]
    return min(errors), (time.process_time() - start) / len(curves)


def _row(name, pairs):
    (ours, our_time), (theirs, their_time) = np.transpose(pairs, (1, 2, 0))
    ratios, median = theirs / ours, statistics.median
    return [name, median(ours), median(ratios), min(ratios), median(their_time / our_time)]


def raw_traces(seeds=range(100, 110)):
    methods = (lambda *data: [our_distances(*data)[0]]), (lambda *data: [deerlab_distances(*data)])
    traces = map(raw_trace, seeds)
    pairs = [[_measured(P, method, x, y, r) for method in methods] for x, y, r, P, _ in traces]
    table("Raw DEER traces, beside DeerLab", HEADER, [_row(f"{len(pairs)} traces", pairs)])


def circuits(seeds=range(100, 108)):
    methods, rows = ((lambda *data: [our_times(*data)]), pyimpspec_times), []
    for part in ("nothing else", "a lead", "a tail", "a capacitor"):
        spectra = (spectrum(seed, part) for seed in seeds)
        pairs = [[_measured(truth, m, *data) for m in methods] for *data, truth in spectra]
        rows.append(_row(f"ZARCs with {part}", pairs))
    table("Impedance, beside the best of pyimpspec's methods on each spectrum", HEADER, rows)
