"""Where a model that release 0.2.0 pickled looks for its points."""

import sys

from riesz.gaussian import sites

sys.modules[f"{__name__}.sites"] = sites
