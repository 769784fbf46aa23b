"""The kinds of inverse problem. A name that ends in "+" is inverted with `nonnegative=True`."""

from functools import partial

from calibration.contract import Kind
from calibration.inverse import instruments as by
from calibration.inverse import lines, noises, unknowns
from calibration.inverse.lines import Line
from calibration.inverse.planes import Table, tomography
from calibration.inverse.shapes import (
    arcs,
    edges,
    hills,
    late_peak,
    lines_on_ground,
    odd_peaks,
    patch,
    peaks,
    plateau,
    rough,
    slabs,
    spectrum,
    spikes,
    voigt_lines,
    waves,
)

Positive = partial(Line, nonnegative=True)
FOUR = [by.blur, by.heat, by.memory, by.gravity]
SIX = [by.lorentzian_blur, by.slit, by.string, by.integration, by.abel, by.laplace]
FEW, THOUSANDS = (8, 24), (1000, 4000)

OPEN = {
    "blurred peaks": Line([peaks], [by.blur]),
    "blurred edges": Line([edges], [by.blur]),
    "rough with memory": Line([rough], [by.memory]),
    "diffused peaks": Line([peaks], [by.heat]),
    "buried waves": Line([waves], [by.gravity]),
    "radial peaks": Line([peaks, hills], [by.abel]),
    "own matrix": Line([rough, peaks], [by.channels]),
    "decays": Line([peaks], [by.decay]),
    "few points": Line([hills, waves], [by.blur, by.gravity], FEW),
    "many points": Line([rough, peaks], [by.blur], THOUSANDS),
    "no noise": Line([peaks, waves], [by.blur, by.gravity, by.decay], noise=noises.none),
    "half seen": Line([late_peak, peaks], [by.partial_blur]),
    "stated noise": Line([peaks, rough], [by.blur, by.abel], noise=noises.stated),
    "copied rows": Line([peaks, waves], [by.blur, by.heat], noise=noises.copied),
    "odd peaks": Line([odd_peaks], FOUR),
    "odd peaks+": Positive([odd_peaks, patch], FOUR),
    "lines on a ground+": Positive([lines_on_ground], FOUR[:3]),
    "plateaus+": Positive([plateau], FOUR),
    "blurred peaks+": Positive([peaks, spectrum], [by.blur]),
    "any edges+": Positive([edges], SIX),
    "blurred edges+": Positive([edges], [by.blur]),
    "decays+": Positive([peaks], [by.decay]),
    "short decays+": Positive([hills, spikes], [by.decay], FEW),
    "echo trains+": Positive([peaks, spikes], [by.echoes], THOUSANDS),
    "recoveries+": Positive([hills, spikes], [by.recovery], (8, 40)),
    "correlograms+": Positive([hills], [by.laplace], circuit=lines.correlogram),
    "impedances+": Positive([peaks, spikes], [by.impedance], (30, 80), circuit=lines.resistor),
    "blurred images": Table([edges, peaks], (by.blur, by.blur), (32, 32)),
    "decay maps+": Table([hills, spikes], (by.decay, by.decay), (12, 40), nonnegative=True),
    "recovery maps": Table([hills], (by.recovery, by.echoes), (12, 60)),
}
OPEN_REAL_INSTRUMENTS = {
    "line spectra+": Positive([spectrum], [by.spectrometer], (150, 300), noise=noises.poisson),
    "proportional noise+": Positive([peaks], [by.decay], noise=noises.proportional),
    "radial counts": Line([peaks, hills], [by.abel], noise=noises.poisson),
    "correlated noise": Line([peaks, rough], [by.blur], noise=noises.correlated),
    "outliers+": Positive([peaks], [by.decay], noise=noises.outliers),
    "few counts+": Positive([hills, peaks], [by.echoes], (100, 400), noise=noises.few_counts),
    "correlated decays+": Positive([peaks], [by.decay, by.echoes], noise=noises.correlated),
    "shifted response+": unknowns.shifted_response,
    "several angles+": unknowns.angles,
}

Circuit = partial(Positive, [arcs], [by.impedance], (50, 80))

SEALED = {
    "any peaks": Line([peaks], SIX),
    "any rough": Line([rough], SIX),
    "any edges": Line([edges], SIX),
    "any short": Line([peaks, rough], SIX, FEW),
    "any peaks+": Positive([peaks], SIX),
    "any rough+": Positive([rough], SIX),
    "any slabs+": Positive([slabs], SIX),
    "dipolar traces+": Positive([peaks], [by.dipolar], (100, 250)),
    "arcs+": Circuit(circuit=lines.resistor),
    "tomography": tomography,
    "rate maps": Table([peaks], (by.laplace, by.recovery), (30, 14)),
    "counted lines+": Positive(
        [voigt_lines], [by.spectrometer, by.slit], (150, 300), noise=noises.poisson
    ),
    "counted edges+": Positive([edges], [by.slit], (150, 300), noise=noises.poisson),
    "any outliers": Line([peaks, rough, edges], SIX, noise=noises.outliers),
    "any proportional": Line([peaks, rough], SIX, noise=noises.proportional),
    "any correlated": Line([peaks, rough], SIX, noise=noises.correlated),
    "humming baseline": unknowns.humming,
    "two instruments": unknowns.two_instruments,
    "arcs with a lead+": Circuit(circuit=lines.lead),
    "arcs with diffusion+": Circuit(circuit=lines.diffusion),
}

KINDS = [
    Kind(name, draw, sealed)
    for group, sealed in [(OPEN, False), (OPEN_REAL_INSTRUMENTS, False), (SEALED, True)]
    for name, draw in group.items()
]
