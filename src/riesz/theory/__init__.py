"""The rates that theory promises, and the rates that experiments show."""

import lazy_loader

# The exports are listed in __init__.pyi and load on first use, which keeps the import quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
