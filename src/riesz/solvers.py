"""Where a model that release 0.2.0 pickled looks for its parts. `vocabulary` has them all."""

import sys

from riesz.regression import vocabulary

for _module in ("fitting.expansion", "fitting.means", "fitting.spread", "learning.target", "path"):
    for _name in (_module.partition(".")[0], _module):
        sys.modules[f"{__name__}.{_name}"] = vocabulary
