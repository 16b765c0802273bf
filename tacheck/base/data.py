"""Where the grammars and the bundled models are: inside the package in a wheel, and beside it in a clone."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
_HOME = _PACKAGE if (_PACKAGE / "grammars").is_dir() else _PACKAGE.parent
GRAMMARS, MODELS = _HOME / "grammars", _HOME / "models"
PREBUILT = _PACKAGE / "prebuilt"  # entries of the cache; only a wheel has any
