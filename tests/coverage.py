"""A check that intervals hold, by Wald's sequential probability ratio test."""

import math

GOOD, BAD = 0.95, 0.7  # the coverages to tell apart
FALSE_ALARM, OVERSIGHT = 1e-3, 0.03  # the chances of failing the good, and of passing the bad


def assert_covers(run, exact):
    """Call run(seed) until the evidence is clear, and return the results.

    That takes 12 runs if none misses, and about 7 more for each miss. An infinite bar is a miss.
    """
    results, evidence = [], 0.0
    while evidence < -math.log(OVERSIGHT):
        results.append(result := run(len(results)))
        covered = abs(result.estimate - exact) <= result.error < math.inf
        evidence += math.log(GOOD / BAD if covered else (1 - GOOD) / (1 - BAD))
        assert evidence > math.log(FALSE_ALARM), f"too many of {results} miss {exact}"
    return results
