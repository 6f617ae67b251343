"""Pickling, ``state_dict`` and ``load_state_dict`` for every estimator."""

from collections.abc import Mapping
from typing import Any, Self

from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from ._tensors import checksum, code_in, from_tensors, to_tensors
from ._tree import from_tree, to_tree

FORMAT = 1

_HEADER = ("format", "estimator", "checksums")
_ESTIMATORS: dict[str, type] = {}


class SavedModelMixin(BaseEstimator):
    """Saves an estimator as its parameters plus whatever `_export_fit` returns.

    A pickle leaves out the attributes in ``_fit_attributes``: `_import_fit` sets them again.
    """

    _fit_attributes: tuple[str, ...] = ()

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        _ESTIMATORS.setdefault(cls.__name__, cls)

    def _export_fit(self) -> dict[str, Any]:
        raise NotImplementedError

    def _import_fit(self, fit: dict[str, Any]) -> None:
        raise NotImplementedError

    def state_dict(self) -> dict[str, Any]:
        """Return a copy of the whole model as tensors and plain values.

        It holds the parameters, labels, encoders, weights and training state. Write it with
        ``torch.save``; ``torch.load(weights_only=True)`` reads it without running any code.

        Returns
        -------
        state : dict
            What `load_state_dict` takes.
        """
        content = to_tensors({"params": self.get_params(deep=False), **self._fit_tree()})
        checksums = {key: checksum(value) for key, value in content.items()}
        return {"format": FORMAT, "estimator": self._saved_name(), "checksums": checksums} | content

    def load_state_dict(
        self, state_dict: Mapping[str, Any], *, code: Mapping[str, Any] | None = None
    ) -> Self:
        """Become the model that `state_dict` described, parameters included.

        Parameters
        ----------
        state_dict : dict
            What `state_dict` returned. If it is incomplete, altered or from another kind of
            estimator, a ``ValueError`` is raised and this estimator stays as it was.
        code : dict, optional
            Your own functions and classes that the model was built with, by name. Those among
            this estimator's parameters are found without it.

        Returns
        -------
        self : estimator
        """
        self._check_state_dict(state_dict)
        code = code_in(self.get_params().values()) | dict(code or {})
        content = {key: state_dict[key] for key in state_dict["checksums"]}
        fit = from_tree(from_tensors(content, code, _ESTIMATORS))

        loaded = object.__new__(type(self))
        loaded.__dict__.update(self._unfitted_attributes() | fit.pop("params"))
        if fit:
            loaded._import_fit(fit)
        self.__dict__ = loaded.__dict__
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "attributes": self._unfitted_attributes(),
            "fit": self._fit_tree(),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        _check_format(state["format"])
        self.__dict__.update(state["attributes"])
        if state["fit"]:
            self._import_fit(from_tree(state["fit"]))

    def _fit_tree(self) -> dict[str, Any]:
        try:
            check_is_fitted(self)
        except NotFittedError:
            return {}
        return to_tree(self._export_fit())

    def _unfitted_attributes(self) -> dict[str, Any]:
        """Parameters, callbacks, metadata requests and whatever the user has attached."""
        return {
            name: value for name, value in vars(self).items() if name not in self._fit_attributes
        }

    @classmethod
    def _saved_name(cls) -> str:
        """A user's subclass shares the format of the estimator that it extends."""
        return next(c.__name__ for c in cls.__mro__ if c.__module__.startswith("sktorch_mlp."))

    def _check_state_dict(self, state: Any) -> None:
        name = self._saved_name()
        missing = [key for key in _HEADER if not isinstance(state, Mapping) or key not in state]
        if "format" not in missing:
            _check_format(state["format"])
        if missing:
            raise ValueError(
                f"This is not a whole state_dict of {name}: it lacks {missing}. The weights of a "
                "bare network go to `module_.load_state_dict`."
            )
        if state["estimator"] != name:
            raise ValueError(f"This state_dict is from {state['estimator']}, not from {name}.")
        checksums = state["checksums"] if isinstance(state["checksums"], Mapping) else {}
        for key in sorted({"params", *checksums, *state}.difference(_HEADER), key=str):
            if key not in state or checksum(state[key]) != checksums.get(key):
                raise ValueError(
                    f"This state_dict is incomplete or was altered: its {key!r} entry is not what "
                    "was saved. To change weights, load the model first and edit `module_`."
                )


def _check_format(number: Any) -> None:
    if number != FORMAT:
        raise ValueError(
            f"This model was saved in format {number!r}, and this version of sktorch_mlp reads "
            f"format {FORMAT}. Upgrade sktorch_mlp to open it."
        )
