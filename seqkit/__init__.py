"""Train recurrent networks beside honest baselines, and see how far back they can learn."""

import lazy_loader

from seqkit import machine  # noqa: F401  # registers its fork handler before the program can fork

__version__ = "0.3.0"

# __init__.pyi lists the public names. Each is imported on first use, so `import seqkit` does not load TensorFlow.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
