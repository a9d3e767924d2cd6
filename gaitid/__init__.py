"""Tell who is walking from their silhouettes. docs/python-api.md shows each name at work."""

import lazy_loader

# `__init__.pyi` lists the names. Each is imported on first use, so that commands start quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
