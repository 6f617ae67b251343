"""Libraries that only some features need."""

from importlib import import_module
from types import ModuleType


def require(module: str, extra: str) -> ModuleType:
    """Import a module, or say which extra of this package installs it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This feature needs {module.partition('.')[0]}. "
            f"Install it with: pip install 'sktorch_mlp[{extra}]'"
        ) from error
