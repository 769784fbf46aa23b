"""Regression on data that are not vectors: how strongly a protein binds to strands of DNA.

The kernel counts the triples of letters that two strands share. The data are made up: binding rises
with each TATA and falls with each GGC.
"""

from collections import Counter
from functools import cache

import numpy as np

import riesz


@cache
def triples(strand):
    return Counter(strand[i : i + 3] for i in range(len(strand) - 2))


def shared_triples(a, b):
    return sum(count * triples(b)[triple] for triple, count in triples(a).items())


rng = np.random.default_rng(0)
strands = ["".join(rng.choice(list("ACGT"), rng.integers(15, 40))) for _ in range(300)]
binding = np.array([s.count("TAT") + s.count("ATA") - 2 * s.count("GGC") for s in strands])
measured = binding + rng.normal(0, 0.3, len(strands))

model = riesz.SpectralRegressor(riesz.kernels.FromFunction(shared_triples))
model.fit(strands[:240], measured[:240])
print(f"R² on 60 new strands: {model.score(strands[240:], measured[240:]):.2f}")

for strand in ("CCGTATATACGTCAGT", "ACGGCTTGGCATCCAG"):
    (low,), (high,) = model.predict_interval([strand])
    print(f"{strand}: {model.predict([strand])[0]:+.1f}, measured within {low:+.1f} to {high:+.1f}")
