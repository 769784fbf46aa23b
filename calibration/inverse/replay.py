"""Reading one reconstruction again under other factors, without fitting it again."""

from dataclasses import replace

from riesz import factors
from riesz.inversion.line.atoms.blend import Blend
from riesz.inversion.parameters.profile import ParameterProfile

MIXTURE = ("BAND_TEMPERATURE",)
ATOMS = ("BAND_GROUND", "BAND_DISTORTION")
CLEAN_DATA = ("BAND_FLOOR", "BAND_EXACT_DATA")
SMOOTHING = ("BAND_SMOOTHING",)
UNSEEN = ("BAND_UNSEEN",)
PLANE_DRAWS = ("PLANE_ROUGHNESS_WINDOW", "PLANE_ROUGHNESS")
PLANE_PROFILES = ("PLANE_PROFILE_VARIANCE", "PLANE_PROFILE_FREEDOM")
FACTORS = (*MIXTURE, *ATOMS, *CLEAN_DATA, *SMOOTHING, *UNSEEN, *PLANE_DRAWS, *PLANE_PROFILES)

# Above this share of the data, noise makes a band far wider than its floor.
CLEAN = 1e-5

# What riesz keeps once it is made, and the factors that go into it.
KEPT = {
    ("_errors", "_of_draws"): UNSEEN + PLANE_DRAWS,
    ("_profiles",): PLANE_PROFILES,
    ("_kept",): ATOMS,
}


class Replay:
    """Answers with the factors of the moment.

    A search moves one factor at a time, and most leave a given answer as it is. So each answer is
    kept under the values of the factors that act on it.
    """

    def __init__(self, problem, found):
        self.problem, self.found, self.answers, self.made_with = problem, found, {}, {}
        fits = _solutions(found._solutions[0])
        wholes = [fit.uncertainty.uncertainty for fit in fits]
        self.uncertainties = [part for each in wholes for part in getattr(each, "parts", [each])]
        self.atoms = any(isinstance(each, Blend) for each in wholes)
        self.blind = any(fit.blindness.any() for fit in fits)
        self.clean = bool(fits[0].sigma[0] < CLEAN)
        # Each band of a non-negative plane takes seconds to draw, so signed planes stand for it.
        self.quantities = problem.quantities[problem.plane and problem.nonnegative :]
        self()

    def __call__(self):
        return {quantity: self._answer(quantity) for quantity in self.quantities}

    def _answer(self, quantity):
        key = quantity, _values(self._acting(quantity))
        if key not in self.answers:
            self._forget_what_is_stale()
            vars(self.found).pop("peaks", None)
            self.answers[key] = self.problem.answer(self.found, quantity)
        return self.answers[key]

    def _acting(self, quantity):
        problem, curve = self.problem, quantity == "curve"
        if not problem.plane:
            own = SMOOTHING * curve if problem.nonnegative else MIXTURE + CLEAN_DATA * self.clean
        elif problem.nonnegative and all(each.posterior._profiles for each in self.uncertainties):
            own = PLANE_PROFILES
        else:
            own = PLANE_DRAWS
        return own + ATOMS * self.atoms + UNSEEN * self.blind

    def _forget_what_is_stale(self):
        for parts, names in KEPT.items():
            if self.made_with.get(parts) != _values(names):
                self.made_with[parts] = _values(names)
                for uncertainty in self.uncertainties:
                    for part in parts:
                        vars(uncertainty).pop(part, None)
                        vars(uncertainty.posterior).pop(part, None)


def _values(names):
    return tuple(getattr(factors, name) for name in names)


def _solutions(solution):
    """A solution, or all those that its limits reach over."""
    limits = solution.uncertainty.uncertainty
    if isinstance(limits, ParameterProfile):
        return [limits.fit, *limits._extremes]
    return [replace(solution, uncertainty=limits)]
