"""The one saved form of a model, behind both ``pickle`` and ``state_dict``."""

from ._mixin import FORMAT, SavedModelMixin
from ._tree import map_children, saved

__all__ = ["FORMAT", "SavedModelMixin", "map_children", "saved"]
