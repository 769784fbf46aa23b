"""Nested quadrature nodes for a law on the line, from its three-term recurrence."""

import numpy as np
from scipy import linalg

from riesz.checks import Array


def kronrod_levels(jacobi: Array, low: float, high: float, most: int) -> list[Array]:
    """Groups of nodes between `low` and `high`, each of which extends the rule of those before.

    The first is the mean. Each later one is the smallest extension, at least doubling the nodes,
    that has the highest degree possible. For a uniform law that gives Patterson's rules of 3, 7,
    15 and 31 nodes, and for a normal law Genz and Keister's of 3 and 9. The list ends where there
    is no such extension, or before it has more than `most` nodes.

    Parameters
    ----------
    jacobi : (m, m) array
        The tridiagonal matrix of the recurrence of the law's orthonormal polynomials, m ≥ `most`.

    Examples
    --------
    >>> hermite = np.diag(np.sqrt(np.arange(1, 9)), 1)
    >>> [len(nodes) for nodes in kronrod_levels(hermite + hermite.T, -5, 5, 9)]
    [1, 2, 6]
    """
    levels = [jacobi[0, :1]]
    while True:
        nodes = np.concatenate(levels)
        sizes = range(len(nodes), min(2 * len(nodes) + 1, most - len(nodes) + 1))
        for found in (_extension(jacobi, nodes, size) for size in sizes):
            if not found.imag.any() and ((low < found.real) & (found.real < high)).all():
                levels.append(np.sort(found.real))
                break
        else:
            return levels


def leja_levels(levels: list[Array], candidates: Array, masses: Array, most: int) -> list[Array]:
    """These levels, and then groups of candidates that double the nodes, up to `most`.

    Each new node maximises √mass · Π|x − earlier nodes|, which keeps interpolation stable in the
    mean square: it is the weighted Leja sequence. With no levels, it starts at the likeliest one.
    """
    levels = list(levels) or [candidates[[masses.argmax()]]]
    nodes = np.concatenate(levels)
    count, merit = len(nodes), np.sqrt(masses) * np.abs(candidates[:, None] - nodes).prod(1)
    while len(nodes) < most and merit.any():
        nodes = np.append(nodes, candidates[merit.argmax()])
        merit = merit * np.abs(candidates - nodes[-1])
    while count < len(nodes):
        levels.append(nodes[count : 2 * count + 1])
        count = 2 * count + 1
    return levels


def _extension(jacobi: Array, nodes: Array, size: int) -> Array:
    """The zeros of the polynomial of this degree that is orthogonal under ω = Π(x − nodes).

    Adding them makes the rule exact to degree len(nodes) + 2·size − 1. They are the eigenvalues of
    the pencil (E[xωφᵢφⱼ], E[ωφᵢφⱼ]), and may be complex or infinite.
    """
    moments = np.eye(len(jacobi))
    for node in nodes:
        moments = jacobi @ moments - node * moments
    return linalg.eigvals((jacobi @ moments)[:size, :size], moments[:size, :size])
