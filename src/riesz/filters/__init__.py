"""Spectral filters: stable stand-ins for 1/t."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
