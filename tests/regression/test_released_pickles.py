"""A model with the user's own code in it is stored by pickle, so those of a release must open."""

import subprocess
import sys
from pathlib import Path

CHECK = """
import pickle, numpy as np
stored = pickle.load(open("tests/regression/release-0.2.0.pickle", "rb"))

from tests.regression.tables import shop, wave
for name, rows in (("own code", wave(20)[0][:3]), ("frame", shop(40)[0][:3])):
    model, answers = stored[name]
    for each in (model, pickle.loads(pickle.dumps(model))):
        found = [each.predict(rows), *each.predict_interval(rows)]
        np.testing.assert_allclose(found, answers, rtol=1e-7)
for module, name in (("means", "Patchwork"), ("spread", "GivenNeighbours")):
    assert pickle.loads(f"criesz.solvers.fitting.{module}\\n{name}\\n.".encode()).__name__ == name
"""


def test_a_pickle_of_release_0_2_0_answers_as_it_did_in_a_fresh_process():
    subprocess.run([sys.executable, "-c", CHECK], check=True, cwd=Path(__file__).parents[2])
