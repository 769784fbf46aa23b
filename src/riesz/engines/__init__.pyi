from . import linalg as linalg
from .selection import compiled as compiled
