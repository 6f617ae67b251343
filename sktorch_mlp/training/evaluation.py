"""A network's loss and score on rows that it is not training on."""

import numpy as np
import torch
from torch import Tensor

from ..network.inference import Inference, as_tensor
from ..network.losses import Loss
from .data import Dataset
from .learner import Learner


class Evaluation:
    """Call its methods under ``torch.inference_mode()``."""

    def __init__(self, learner: Learner, data: Dataset, loss: Loss) -> None:
        self._data, self._loss = data, loss
        self._inference = Inference(learner.module, learner.device)
        widest = max(max(p.shape, default=1) for p in learner.weights.parameters.values())
        self._chunks = data.batches(data.rows, self._inference.chunk_rows(widest, data.is_sparse))

        (rows,) = data.batches(data.rows, len(data))
        self.targets = as_tensor(data.y[rows], learner.device)
        weight = np.ones(len(data), np.float32) if data.weight is None else data.weight[rows]
        weights = as_tensor(weight, learner.device).to(learner.weights.values.dtype)
        self.weights = weights / weights.sum()

    def outputs(self) -> Tensor:
        through = self._data.through or (lambda X, network: network(X))
        chunks = [through(self._data.X[rows], self._inference) for rows in self._chunks]
        return chunks[0] if len(chunks) == 1 else torch.cat(chunks)

    def loss(self, outputs: Tensor) -> float:
        share = self._loss.reported_share(outputs.shape[1])
        return share * float(self.weights @ self._loss(outputs, self.targets))

    def score(self, outputs: Tensor) -> float:
        return float(self._loss.score(outputs, self.targets, self.weights))
