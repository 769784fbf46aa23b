"""Every question about a model of uncertain inputs, from one set of runs."""

import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from riesz.checks import Array, as_confidence, as_count, as_numbers, as_points
from riesz.errors import ConvergenceWarning, InputError
from riesz.files.atomic import PathLike, require_writable
from riesz.measures import Measure, as_measure
from riesz.study import failures, fidelity, storage
from riesz.study.analysis import FEWEST_RUNS, Analysis, input_names
from riesz.study.answer import Answer, Indices
from riesz.study.effects import main_effects
from riesz.study.experiment import Experiment
from riesz.study.goal import Goal
from riesz.study.laws import as_law
from riesz.study.questions.base import Question
from riesz.study.questions.deviation import Deviation
from riesz.study.questions.far_quantile import FarQuantile
from riesz.study.questions.mean import Mean
from riesz.study.questions.probability import Probability
from riesz.study.questions.shapley import Shapley
from riesz.study.questions.sobol import Sobol
from riesz.study.report import findings
from riesz.study.report.summary import summarised
from riesz.study.runs.table import CHOSEN, RunTable


class Study:
    """One set of runs that answers every question about a model, each with an interval.

    A question uses the runs in hand. Given `rtol` or `atol`, it runs the model until
    ``error <= max(atol, rtol * abs(estimate))``, up to `max_evals` runs in all. Every run serves
    every later question. A run that fails is recorded, and the intervals allow for what it might
    have given.

    By default `max_evals` is 2²⁰ for `mean` and `probability`, which may have to sample the model,
    and else 4,096. If it is not given, a large batch that will take over an hour is announced.

    Parameters
    ----------
    model : callable or None
        Maps points of shape (n, d) to values of shape (n, ...). None if it runs elsewhere: see
        `suggest` and `add`.
    inputs : dict, list or measure
        The laws of the inputs, in the order of the columns. A `Box` stands for the uniform law.
    outputs : list or dict, optional
        For reports: the outputs' names or, for a series, its axis, such as ``{"time": t}``.
    cheap : callable, optional
        A coarse version of the model, with the same inputs and outputs. It runs wherever the
        design runs the model and, if that shows it to help, at many more points.
    cheap_cost : float
        The cost of one of its runs over that of the model's, such as 0.01. `run`, `max_evals` and
        `n_evals` count the model's runs alone, and `cost` counts both.
    confidence : float
        The share of studies in which an interval should hold the true value.
    vectorized, rng, executor, checkpoint, progress
        As for `integrate`.

    Attributes
    ----------
    notes : dict
        Plain data of your own, which `save` keeps.

    Examples
    --------
    >>> import riesz
    >>> from scipy import stats
    >>> inputs = {"load": stats.gumbel_r(10, 2), "width": stats.uniform(4, 2)}
    >>> study = riesz.Study(lambda x: x[:, 0] / x[:, 1] ** 2, inputs, rng=0).run(64)
    >>> round(study.mean().estimate, 3), round(study.std().estimate, 3)
    (0.465, 0.155)
    >>> study.sobol().total.estimate.round(1)
    array([0.5, 0.5])
    """

    _unmet: tuple[Question, Goal] | None = None  # the last tolerance, if it was not met

    def __init__(
        self,
        model: Callable[[Array], Any] | None,
        inputs: Any,
        *,
        outputs: Any = None,
        cheap: Callable[[Array], Any] | None = None,
        cheap_cost: float | None = None,
        vectorized: bool = True,
        confidence: float = 0.95,
        rng: Any = None,
        executor: Any = None,
        checkpoint: PathLike | None = None,
        progress: bool | None = None,
    ) -> None:
        law, confidence = as_law(as_measure(inputs, "inputs")), as_confidence(confidence)
        options = {"vectorized": bool(vectorized), "executor": executor, "checkpoint": checkpoint}
        self.experiment = Experiment(model, law, rng, confidence, progress, **options)
        self.outputs = findings.checked(outputs)
        self.notes: dict[str, Any] = {}
        self._asked: dict[str, Question] = {}
        if cheap is not None or cheap_cost is not None:
            self.experiment.add_coarse(cheap, fidelity.as_cost(cheap, cheap_cost))

    @property
    def model(self) -> Callable[[Array], Any] | None:
        """The model. Set it to go on with a loaded study, or after a repair."""
        return self.experiment.model

    @model.setter
    def model(self, model: Callable[[Array], Any] | None) -> None:
        self.experiment.model = model

    @property
    def cheap(self) -> Callable[[Array], Any] | None:
        """The coarse model. Set it to go on with a loaded study that had one."""
        return self.experiment.coarse.model if self.experiment.coarse else None

    @cheap.setter
    def cheap(self, model: Callable[[Array], Any] | None) -> None:
        if not self.experiment.coarse:
            raise InputError("This study has no cheap model. Pass cheap and cheap_cost to Study.")
        self.experiment.coarse.model = model

    @property
    def n_cheap(self) -> int:
        """The number of runs of the coarse model."""
        return len(self.experiment.coarse.table) if self.experiment.coarse else 0

    @property
    def cost(self) -> float:
        """That of all runs, in runs of the model: ``n_evals + cheap_cost * n_cheap``."""
        coarse = self.experiment.coarse
        return self.n_evals + (coarse.run_cost * self.n_cheap if coarse else 0.0)

    @property
    def inputs(self) -> Measure:
        """The law of the inputs."""
        return self.experiment.measure

    @property
    def names(self) -> tuple[str, ...]:
        """The inputs' names: the keys of their dict, or else x[0], x[1] and so on."""
        return input_names(self.inputs)

    @property
    def confidence(self) -> float:
        """That of every interval."""
        return self.experiment.confidence

    @property
    def points(self) -> Array:
        """The points of all runs, with shape (n_evals, d)."""
        return self.experiment.table.points

    @property
    def values(self) -> Array:
        """The model's values there, and NaN where it failed."""
        return self.experiment.table.values

    @property
    def failed(self) -> Array:
        """For each run, whether it failed."""
        return self.experiment.table.failed

    @property
    def reasons(self) -> list[str]:
        """For each run, why it failed, or an empty string."""
        return self.experiment.table.reasons.tolist()

    @property
    def n_evals(self) -> int:
        """The number of runs, the failed ones too."""
        return len(self.experiment.table)

    @property
    def analysis(self) -> Analysis:
        """All that is fitted to the runs in hand, as a `Question` gets it."""
        return self.experiment.analysis

    def run(self, n: int) -> Self:
        """Run the model until the study holds n runs. A power of two is the most even.

        Raises
        ------
        EvaluationError
            If the model fails at every point, or returns values of the wrong shape. The runs
            that finished are kept.
        """
        self.experiment.extend(as_count(n, "n", least=0))
        return self

    def suggest(self, n: int) -> Array:
        """Return the next n points to run elsewhere. Another call gives further ones.

        After a question whose tolerance was not met, they are the points that help it most.

        Examples
        --------
        >>> import riesz
        >>> study = riesz.Study(None, riesz.Uniform([0, 0], 1), rng=0)
        >>> X = study.suggest(32)
        >>> round(study.add(X, X.prod(1)).mean().estimate, 6)
        0.25
        """
        experiment, n, X = self.experiment, as_count(n, "n"), np.empty((0, self.inputs.dim))
        if self._unmet:
            (question, goal), out = self._unmet, experiment.proposed
            if (wanted := question.next_points(self.analysis, n + len(out), goal)) is not None:
                X = wanted[~(wanted[:, None] == out).all(2).any(1)][:n]
                experiment.proposed = np.vstack([out, X])
        places = experiment.free_places(n - len(X), taken=experiment.suggested)
        experiment.suggested = np.r_[experiment.suggested, places]
        return np.vstack([X, experiment.design.at(places).X]) if len(places) else X

    def add(self, X: Any, y: Any) -> Self:
        """Take runs that were made elsewhere, from any design or law. NaN in y is a failed run.

        Parameters
        ----------
        X : array_like of shape (n, d)
            A data frame is matched to named inputs by its columns.
        y : array_like of shape (n, ...)
        """
        X, y, experiment = self._points(X), np.array(as_numbers(y, "y")), self.experiment
        if y.shape[:1] != X.shape[:1] or (len(y) and not y.size):
            raise InputError(
                f"X has shape {X.shape} and y has shape {y.shape}. Pass one row of each for "
                "every run."
            )
        if len(X):
            failed = failures.among(y)
            y[failed] = np.nan
            free = experiment.free_places(2 * len(X) + len(experiment.suggested))
            reasons = np.where(failed, "no value was given", "").astype(object)
            places, others = np.full(len(X), CHOSEN), ~experiment.claimed(X)
            places[others] = experiment.design.recognised(X[others], free)
            added = RunTable(X.copy(), y, reasons, places)
            experiment.table = experiment.table.joined(added)
            experiment.run_coarse()
        return self

    def retry_failed(self) -> Self:
        """Run the model again where it failed, as after a repair."""
        self.experiment.retry_failed()
        if self.experiment.coarse and self.cheap:
            self.experiment.coarse.retry_failed()
            self.experiment.run_coarse()
        return self

    def mean(self, *, rtol: float = 0, atol: float = 0, max_evals: int | None = None) -> Answer:
        """The mean of the output."""
        return self._answer(Mean(), rtol, atol, max_evals)

    def std(self, *, rtol: float = 0, atol: float = 0, max_evals: int | None = None) -> Answer:
        """The standard deviation of the output, with any noise of the model's own."""
        return self._answer(Deviation(), rtol, atol, max_evals)

    def quantile(
        self, level: Any, *, rtol: float = 0, atol: float = 0, max_evals: int | None = None
    ) -> Answer:
        """The value that the output stays below with this probability, such as 0.99.

        Several levels give the answer a first axis.
        """
        return self._answer(FarQuantile(level), rtol, atol, max_evals)

    def probability(
        self,
        *,
        above: Any = None,
        below: Any = None,
        rtol: float = 0,
        atol: float = 0,
        max_evals: int | None = None,
    ) -> Answer:
        """The probability that the output lies above a limit, or below one.

        With a tolerance, the runs go near the limit and into the tails, and about a hundred often
        suffice however small the probability is. If no surrogate fits, the model is sampled,
        which takes thousands: pass `max_evals` if runs are dear.
        """
        return self._answer(Probability(above, below), rtol, atol, max_evals)

    def sobol(self, *, rtol: float = 0, atol: float = 0, max_evals: int | None = None) -> Indices:
        """The shares of the variance that the inputs cause. They must be independent.

        `rtol` is relative to the largest index.
        """
        question = Sobol(self.inputs)
        return question.split(self._answer(question, rtol, atol, max_evals), self.names)

    def shapley(self, *, rtol: float = 0, atol: float = 0, max_evals: int | None = None) -> Answer:
        """Each input's share of the variance, for dependent inputs too. They add up to 1.

        `rtol` is relative to the largest share.
        """
        return self._answer(Shapley(self.inputs), rtol, atol, max_evals)

    def ask(
        self, question: Question, *, rtol: float = 0, atol: float = 0, max_evals: int | None = None
    ) -> Answer:
        """Answer a question of your own: a subclass of `riesz.study.questions.base.Question`."""
        return self._answer(question, rtol, atol, max_evals)

    def predict(self, X: Any) -> Array:
        """The surrogate's values at these points, with shape (n, ...)."""
        return self._shaped(self.analysis.emulator(self._points(X)))

    def predict_interval(self, X: Any) -> tuple[Array, Array]:
        """The ends (low, high) of an interval that holds the model's value at each point."""
        X, analysis = self._points(X), self.analysis
        values, margins = analysis.emulator(X), analysis.margin(X)
        low, high = np.clip(
            [values - margins, values + margins], *analysis.emulator.limits[..., None]
        )
        return self._shaped(low), self._shaped(high)

    def left_out(self) -> tuple[Array, Array]:
        """The values of the runs, and the surrogate's predictions of each without that run."""
        rows = self.analysis.sample.rows
        return self._shaped(rows), self._shaped(rows - self.analysis.emulator.left_out)

    def sample(self) -> tuple[Array, Array, Array]:
        """Many points of the inputs, the surrogate's values there, and weights that add up to 1."""
        X, rows, weights = self.analysis.predicted
        return X, self._shaped(rows), weights

    def main_effects(self) -> list[tuple[Array, Array]]:
        """For each input, some of its values, and the mean of the output given each."""
        return [(x, self._shaped(rows)) for x, rows in main_effects(self.analysis)]

    def plot(self, output: str | int | None = None) -> Any:
        """Draw the output's distribution, the inputs' shares and effects, and left-out runs.

        `output` is a name or a number; by default the first. A series is by default drawn as a
        band, with the shares along it. Returns the matplotlib figure.
        """
        from matplotlib import pyplot

        from riesz.study.report import figures

        found = self._findings()
        panels = figures.of_series(found) if output is None else []
        panels = panels or figures.of_output(found, found.outputs.find(output or 0))
        return figures.arranged(panels, pyplot.figure)

    def report(self, path: PathLike, *, title: str = "Uncertainty study") -> None:
        """Write one self-contained HTML page, with the summary that `print` gives and figures.

        Both include the quantiles and probabilities that have been asked for.
        """
        from riesz.study.report import page

        page.write(self._findings(), require_writable(path), str(title))

    def save(self, path: PathLike) -> None:
        """Write everything but the model to a file, which `riesz.load` opens. It holds no code."""
        storage.save(self.experiment, path, self.notes, self.outputs)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Open a file that `save` wrote, as `riesz.load` does."""
        study = cls.__new__(cls)
        study.experiment, study.notes, study.outputs = storage.load(path)
        study._asked = {}
        return study

    def __repr__(self) -> str:
        failed = f", {self.failed.sum():,} failed" if self.failed.any() else ""
        return f"Study({self.inputs.dim} inputs, {self.n_evals:,} runs{failed})"

    def __str__(self) -> str:
        if (~self.failed).sum() < FEWEST_RUNS:
            return repr(self)
        return str(summarised(self._findings()))

    def _findings(self) -> findings.Findings:
        outputs = findings.Outputs.of(self.outputs, self.analysis.shape)
        return findings.Findings(self.analysis, outputs, list(self._asked.values()))

    def _answer(
        self, question: Question, rtol: float, atol: float, max_evals: int | None
    ) -> Answer:
        experiment, held = self.experiment, max(self.n_evals, 2)
        most = max(question.most_evals, held) if max_evals is None else max_evals
        goal = Goal(rtol, atol, 0, most, self.confidence)
        if max(goal.max_evals, self.n_evals) < FEWEST_RUNS and not goal.fixed_budget:
            raise InputError(
                f"max_evals is {most}, and an answer needs {FEWEST_RUNS} runs. Raise it."
            )
        if goal.fixed_budget or (self.model is None and self.n_evals):
            answer = question.judge(self.analysis, Goal(rtol, atol, 0, held, self.confidence))
        else:
            experiment.unbudgeted = max_evals is None
            try:
                with experiment.running():
                    answer = question.pursue(experiment, goal)
            finally:
                experiment.unbudgeted = False
        self._asked[question.name], self.analysis.answers[question.name] = question, answer
        if not goal.fixed_budget:
            self._unmet = None if answer.converged else (question, goal)
        if not answer.converged:
            warnings.warn(answer.message, ConvergenceWarning, stacklevel=3)
        return answer

    def _points(self, X: Any) -> Array:
        labels = list(map(str, getattr(X, "columns", ())))
        if self.inputs.names and set(self.names) <= set(labels):
            X = np.column_stack([X[list(X.columns)[labels.index(name)]] for name in self.names])
        points = as_points(X)
        if points.shape[1] != self.inputs.dim:
            raise InputError(
                f"X has shape {np.shape(X)}, but the study has {self.inputs.dim} inputs. Pass "
                "points as rows, with one column for each input."
            )
        return points

    def _shaped(self, rows: Array) -> Array:
        return rows.T.reshape(rows.shape[1], *self.analysis.shape)
