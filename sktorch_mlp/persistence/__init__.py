"""The one saved form of a model, behind both ``pickle`` and ``state_dict``."""

from ._mixin import FORMAT, SavedModelMixin
from ._tree import saved

__all__ = ["FORMAT", "SavedModelMixin", "saved"]
