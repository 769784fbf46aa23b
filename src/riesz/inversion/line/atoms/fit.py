"""The most probable parameters of given atoms, and Laplace's approximation of their evidence."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from riesz.checks import Array
from riesz.gaussian.tolerances import JITTER
from riesz.inversion.line.atoms.atoms import Atoms
from riesz.inversion.line.atoms.curve import Curve, Level
from riesz.inversion.thresholds import NEGLIGIBLE_ERROR

# A fit ends when a step gains less than this cost, or after this many steps.
SETTLED, MOST_STEPS = NEGLIGIBLE_ERROR**2, 30
# The damping is divided by the first after a good step, and multiplied by the second after a bad.
EASED, RAISED = 4, 10
# A step leaves a piece this share of its length at least, so that edges do not cross.
SHRINKING = 0.25


class Fit(NamedTuple):
    """Atoms at their most probable parameters, with the ground integrated out.

    Attributes
    ----------
    weights, residual : (rows,) array
        What whitens the noise and the ground together, and the residual after that.
    values, slopes : array
        The atoms at the nodes, and their derivatives in the parameters.
    jacobian : (parameters, rows) array
        The derivatives of the whitened data in the prior's z, whether free or not.
    spread : array
        The posterior covariance of the free z is spread.T @ spread.
    """

    atoms: Atoms
    level: Level
    weights: Array
    residual: Array
    values: Array
    slopes: Array
    jacobian: Array
    spread: Array
    cost: float

    @property
    def ground(self) -> Array:
        """The posterior mean of the ground, at the nodes."""
        ground, amplitude, _ = self.level
        root = amplitude * ground.root
        return root @ (root.T @ (ground.matrix.T @ (self.residual * self.weights)))

    @property
    def dimension(self) -> float:
        """The number of the parameters, and of the ground's values, that the data determine."""
        of_ground = np.sum(1 - (self.weights * self.level.sigma) ** 2)
        return len(self.spread) - np.sum(self.spread**2) + of_ground

    def beside(self, images: Array) -> tuple[Array, Array, Array]:
        """Return B, C and g for further columns, which add 2gᵀc − cᵀ(BᵀB − CᵀC)c to minus the cost.

        B is the columns whitened, and C the part of them that the atoms can take up.
        """
        images, J = images * self.weights[:, None], self.spread @ self.jacobian[self.atoms.free]
        along, step = J @ images, J @ self.residual - self.spread @ self.atoms.scores
        return images, along, self.residual @ images - step @ along

    def deviations(self, weights: Array) -> Array:
        """Return the posterior deviation of each row of weights on the parameters."""
        root = self.atoms.prior.root[:, self.atoms.free]
        return np.linalg.norm(weights @ root @ self.spread.T, axis=1)


class _Point(NamedTuple):
    cost: float
    z: Array
    room: Array
    residual: Array
    values: Array
    slopes: Array


def cheapest(*fits: Fit) -> Fit:
    return min(fits, key=lambda fit: fit.cost)


def precision(jacobian: Array) -> Array:
    """Return that of the posterior of z."""
    product = jacobian @ jacobian.T
    product.flat[:: len(product) + 1] = product.diagonal() * (1 + JITTER) + 1
    return product


def fitted(curve: Curve, atoms: Atoms, level: Level, steps: int = MOST_STEPS) -> Fit:
    """Minimise ‖whitened residual‖² + ‖z‖² by Levenberg and Marquardt's method.

    Overlapping atoms make a curved valley. A step that falls short there is followed by a second
    from the same factorization, which bends it back to the floor (Transtrum and Sethna, 2012).
    A piece that shrinks below a cell is dropped, since that is a peak's work.
    """
    ground, amplitude, sigma = level
    weights = 1 / np.hypot(sigma, amplitude * ground.strengths)
    y, root, cell = ground.rotation @ curve.y, atoms.prior.root, curve.dictionary.shapes.cell

    def at(z: Array) -> _Point:
        values, slopes = curve.linearised(moved := atoms.at(z))
        residual = weights * (y - ground.matrix @ values)
        return _Point(residual @ residual + z @ z, z, moved.room, residual, values, slopes)

    def jacobian_at(point: _Point) -> Array:
        return root.T @ (point.slopes @ ground.matrix.T) * weights

    point, damping = at(atoms.scores), 1.0
    jacobian, eye = jacobian_at(point), np.eye(len(point.z))
    for _ in range(steps if len(eye) else 0):
        J = jacobian[atoms.free]
        gradient = J @ point.residual - point.z
        factor, step, _ = lapack.dposv(precision(J) + damping * eye, gradient)
        if not (hoped := gradient @ step) > SETTLED:
            break
        trial = at(point.z + step)
        if trial.cost > point.cost - hoped / 2:
            bend = lapack.dpotrs(factor, J @ trial.residual - trial.z - damping * step)[0]
            if bend @ bend < step @ step:
                trial = min(trial, at(trial.z + bend), key=lambda each: each.cost)
        if (gain := point.cost - trial.cost) > 0 and (trial.room >= SHRINKING * point.room).all():
            point, jacobian, damping = trial, jacobian_at(trial), damping / EASED
            if gain < SETTLED or point.room.min(initial=1) < cell:
                break
        else:
            damping = max(RAISED * damping, hoped / (step @ step))

    atoms = atoms.at(point.z)
    if point.room.min(initial=1) < cell:
        return fitted(curve, atoms.without_edge(int(point.room.argmin())), level, steps)
    factor = np.linalg.cholesky(precision(jacobian[atoms.free]))
    volume = np.log(factor.diagonal()).sum() - np.log(weights * sigma).sum()
    noise = curve.leftover / sigma**2 + 2 * curve.freedom * np.log(sigma)
    cost = point.cost + 2 * volume + noise + curve.prior_cost(atoms, ground, amplitude)
    spread = np.linalg.inv(factor)
    return Fit(atoms, level, weights, *point[3:], jacobian, spread, float(cost))


def simplified(curve: Curve, fit: Fit, steps: int = MOST_STEPS) -> Fit:
    """Free or zero the optional parameters, by stepwise selection in the linearised model.

    With posterior mean z and variance v, zeroing one gains −log v − z²/v (Savage and Dickey).
    """
    atoms, J = fit.atoms, fit.jacobian
    free, optional, matrix = atoms.free.copy(), atoms.prior.optional, precision(J)
    pull = J @ (fit.residual + atoms.scores @ J[free])
    for _ in range(optional.sum()):
        cross = matrix[free]
        covariance = np.linalg.inv(cross[:, free])
        z, variances = covariance @ pull[free], abs(covariance.diagonal())
        added = np.maximum(matrix.diagonal() - (cross * (covariance @ cross)).sum(axis=0), 1)
        gains = (pull - z @ cross) ** 2 / added - np.log(added)
        gains[free] = -np.log(variances) - z * z / variances
        if (gains * optional).max() < SETTLED:
            break
        free[(gains * optional).argmax()] ^= True
    if (free == atoms.free).all():
        return fit
    changed = Atoms(atoms.signs, np.where(atoms.free & ~free, 0, atoms.parameters), free)
    return cheapest(fit, fitted(curve, changed, fit.level, steps))
