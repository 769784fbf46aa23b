from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real measurements, which the project does not ship."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data sets in ../shared/data are absent")
    return folder
