"""The one way in which f is called: checked, counted, in parallel and recorded."""

from riesz.study.runs.attempt import Attempt
from riesz.study.runs.checkpoint import read_checkpoint
from riesz.study.runs.failure import EvaluationError
from riesz.study.runs.ledger import Runs, open_runs

__all__ = ["Attempt", "EvaluationError", "Runs", "open_runs", "read_checkpoint"]
