"""The methods that hand a fitted model to other libraries, each imported only when asked for."""

import os
from typing import Any


class ExportMixin:
    def summary(self: Any) -> Any:
        """List the network's layers, with their shapes and numbers of parameters.

        It needs the ``summary`` extra.

        Returns
        -------
        summary : torchinfo.ModelStatistics
            Print it for a table. The shapes are those of one row, after preprocessing.

        Examples
        --------
        >>> from sktorch_mlp import MLPRegressor
        >>> model = MLPRegressor(hidden_layer_sizes=10).fit([[0, 1], [1, 0], [2, 2]], [1, 2, 3])
        >>> model.summary().total_params
        41
        """
        from ..export._summary import summarise

        return summarise(self._fitted)

    def to_skorch(self: Any, **kwargs: Any) -> Any:
        """Return a skorch net over a copy of the network, to fine-tune with skorch's callbacks.

        The net takes the same ``X`` and ``y`` as this estimator, has the same loss, and until it
        is trained further gives the same predictions. The preprocessing stays as it was fitted.

        Parameters
        ----------
        **kwargs
            Any arguments of `skorch.NeuralNet`. Unless they say otherwise, it runs Adam at 0.001
            on shuffled batches, validates on a random fifth of the rows, and each call to ``fit``
            goes on from the last.

        Returns
        -------
        net : skorch.NeuralNetClassifier or skorch.NeuralNetRegressor
            Already initialised. ``net.module_.network`` is the copy of ``module_``.

        Examples
        --------
        >>> from sktorch_mlp import MLPClassifier
        >>> X, y = [[0], [1], [2], [7], [8], [9]], ["low"] * 3 + ["high"] * 3
        >>> net = MLPClassifier(random_state=0).fit(X, y).to_skorch(max_epochs=3, verbose=0)
        >>> net.fit(X, y).predict([[1], [8]]).tolist()
        ['low', 'high']
        """
        from ..export._skorch import to_skorch

        return to_skorch(self, **kwargs)

    def to_onnx(self: Any, path: str | os.PathLike[str]) -> None:
        """Write the whole model, with its preprocessing, to one ONNX file.

        It needs the ``onnx`` extra.

        The input ``"X"`` takes the numeric columns as float64, with NaN for a gap. If the table
        has categories, ``"categories"`` takes those columns as strings, with ``""`` for a gap.
        Each keeps the order of the table, and the file's metadata lists its columns under its name.

        A regressor's output is ``"prediction"``, and a classifier's are ``"label"`` and
        ``"probabilities"``. They are shaped as `predict` and `predict_proba` return them.

        Parameters
        ----------
        path : str or path-like
            The file to write.

        Raises
        ------
        ValueError
            If a column holds dates or free text, which ONNX cannot parse.
        """
        from ..export._onnx import write_onnx

        write_onnx(self._fitted, path)
