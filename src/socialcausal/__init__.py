"""Who causes whose beliefs in a network whose members learn from each other, and by how much.

Public names load on first use, which keeps `import socialcausal` and `socialcausal --help` quick.
They are listed once, in `__init__.pyi`.
"""

import lazy_loader

__version__ = "0.2.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
