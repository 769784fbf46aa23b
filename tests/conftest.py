from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real measurements, which the project does not ship."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real data sets in ../shared/data are absent")
    return folder


@pytest.fixture(scope="session")
def cupy():
    """CuPy, where it has a GPU to run on."""
    module = pytest.importorskip("cupy", reason="CuPy is not installed")
    if not module.cuda.is_available():
        pytest.skip("there is no GPU")
    return module


@pytest.fixture
def quick_fits(monkeypatch):
    """Only the cheapest surrogate, for many seeds of integrands that no surrogate wins on."""
    from riesz.surrogates import ridge, selection

    monkeypatch.setattr(selection, "FAMILIES", (ridge.FAMILY,))
