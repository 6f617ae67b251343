"""Report a fit to its progress bar and to scikit-learn's callbacks."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from sklearn import get_config
from sklearn.utils.metadata_routing import process_routing

from ..training.learner import History
from ..training.loop import Observer
from ._datasets import Rows
from ._model import Model


class Callbacks(Observer):
    """One task for the fit, and under it one for each epoch."""

    def __init__(
        self, estimator: Any, context: Any, model: Model, rows: Rows, held_out: Rows | None
    ) -> None:
        self._context, self._model = context, model
        self._arguments = {"estimator": estimator, "X": rows.X, "y": rows.y}
        self._metadata_at_begin, self._metadata_at_end = _metadata(estimator, rows, held_out)
        self._begin(context)

    def begin_epoch(self) -> None:
        self._epoch = self._context.subcontext(task_name="epoch")
        self._begin(self._epoch)

    def end_epoch(self, history: History) -> bool:
        return self._end(self._epoch)

    def close(self) -> None:
        self._end(self._context)

    def _begin(self, context: Any) -> None:
        with torch.inference_mode(False):
            context.call_on_fit_task_begin(**self._arguments, metadata=self._metadata_at_begin)

    def _end(self, context: Any) -> bool:
        with torch.inference_mode(False):
            return context.call_on_fit_task_end(
                **self._arguments,
                metadata=self._metadata_at_end,
                reconstruction_attributes=self._model_so_far,
            )

    def _model_so_far(self) -> dict[str, Model]:
        state = self._model.state()
        begun = [learner for learner in state["learners"] if learner.history.loss]
        return {"_model": Model.from_state(state | {"learners": begun})}


def _metadata(estimator: Any, rows: Rows, held_out: Rows | None) -> tuple[dict, dict]:
    """The weights and validation rows to offer the callbacks as a task begins, and as it ends."""
    given = {"sample_weight": rows.weights}
    if held_out:
        given |= {"X_val": held_out.X, "y_val": held_out.y, "sample_weight_val": held_out.weights}
    given = {name: value for name, value in given.items() if value is not None}
    if not (given and get_config()["enable_metadata_routing"]):
        return given, given
    # With routing on, it is an error to offer what no callback has requested.
    routed = process_routing(estimator, "fit", **given)["callback"]
    return routed["on_fit_task_begin"], routed["on_fit_task_end"]


class Bar(Observer):
    """Shows the losses, and passes everything on to another observer."""

    def __init__(self, bar: Any, others: Observer) -> None:
        self._bar, self._others = bar, others

    def begin_epoch(self) -> None:
        self._others.begin_epoch()

    def end_epoch(self, history: History) -> bool:
        text = f"loss={history.loss[-1]:.4g}"
        if history.is_validated:
            text += f", validation={history.validation_loss[-1]:.4g}"
        self._bar.set_postfix_str(text, refresh=False)
        self._bar.update()
        return self._others.end_epoch(history)


@contextmanager
def observed(
    estimator: Any, model: Model, rows: Rows, held_out: Rows | None, n_epochs: int
) -> Iterator[Observer]:
    observer = Observer()
    callbacks = None
    if getattr(estimator, "_skl_callbacks", None):
        context = estimator._init_callback_context(max_subtasks=n_epochs)
        observer = callbacks = Callbacks(estimator, context, model, rows, held_out)
    with ExitStack() as stack:
        if estimator.verbose:
            from tqdm.auto import tqdm

            bar = tqdm(total=n_epochs, desc=type(estimator).__name__, unit="epoch")
            observer = Bar(stack.enter_context(bar), observer)
        yield observer
    if callbacks:
        callbacks.close()
