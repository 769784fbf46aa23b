from . import devices as devices
from . import linalg as linalg
from . import memory as memory
from . import threads as threads
from .selection import compiled as compiled
