from . import kernels as kernels
from .errors import ConvergenceWarning as ConvergenceWarning
from .errors import InputError as InputError
