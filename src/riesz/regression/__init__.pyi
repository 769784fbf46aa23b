from .classifier import SpectralClassifier as SpectralClassifier
from .regressor import SpectralRegressor as SpectralRegressor
from .storage import load as load
