"""An instrument on a rubber mount, whose floor is struck: a small simulator with an input file.

    python solve.py mount.inp

It solves m·x″ + c·x′ + k·x·(1 + (x/stop)²) = −m·a(t) for a half-sine pulse a, by Runge and Kutta's
rule. It prints the largest travel and acceleration, and writes the motion to motion.csv.
"""

import math
import sys
from pathlib import Path

GRAVITY, STEP, STEPS = 9.81, 2e-4, 600


def simulate(mass, stiffness, damping, pulse, duration, stop):
    """The travel in mm and the acceleration in g, after each step."""

    def restoring(x, v):
        return (damping * v + stiffness * x * (1 + (x / stop) ** 2)) / mass

    def slope(t, x, v):
        floor = pulse * GRAVITY * math.sin(math.pi * t / duration) if t < duration else 0
        return v, -restoring(x, v) - floor

    x = v = 0.0
    for step in range(STEPS):
        slopes = [slope(step * STEP, x, v)]
        for h in (STEP / 2, STEP / 2, STEP):
            slopes.append(slope(step * STEP + h, x + h * slopes[-1][0], v + h * slopes[-1][1]))
        dx, dv = ((a + 2 * b + 2 * c + d) / 6 for a, b, c, d in zip(*slopes, strict=True))
        x, v = x + STEP * dx, v + STEP * dv
        yield 1000 * x, restoring(x, v) / GRAVITY


def main(path):
    lines = (line.partition("#")[0].split() for line in Path(path).read_text().splitlines())
    motion = list(simulate(**{words[0]: float(words[1]) for words in lines if words}))
    Path("motion.csv").write_text("travel\n" + "".join(f"{x}\n" for x, _ in motion[::6]))
    print(f"travel = {max(abs(x) for x, _ in motion)} mm")
    print(f"shock = {max(abs(a) for _, a in motion)} g")


if __name__ == "__main__":
    main(sys.argv[1])
