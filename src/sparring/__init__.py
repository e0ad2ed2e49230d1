"""Train agents by playing them against each other, and learn how strong they really are.

The public names are listed in `__init__.pyi`. Each is imported when it is first used, so that
`sparring --help` and `status` need no JAX.
"""

import lazy_loader

__version__ = "0.2.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
