"""The same training job for each library: the same network, batches and epochs."""

from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise

import numpy as np
import skorch
import torch
from scipy import sparse
from sklearn import neural_network
from torch import nn, optim
from torch.nn import functional

import sktorch_mlp

ACTIVATIONS = {
    "relu": nn.ReLU,
    "tanh": nn.Tanh,
    "logistic": nn.Sigmoid,
    "elu": nn.ELU,
    "selu": nn.SELU,
    "gelu": nn.GELU,
    "silu": nn.SiLU,
    "mish": nn.Mish,
    "leaky_relu": nn.LeakyReLU,
}
OPTIMIZERS = {
    "adam": partial(optim.Adam, fused=True),
    "adamw": partial(optim.AdamW, fused=True),
    "sgd": partial(optim.SGD, momentum=0.9, nesterov=True, fused=True),
    "adagrad": partial(optim.Adagrad, fused=True),
    "rmsprop": optim.RMSprop,
    "adadelta": optim.Adadelta,
}
LOSSES = {
    "squared_error": functional.mse_loss,
    "absolute_error": functional.l1_loss,
    "huber": functional.huber_loss,
    "poisson": functional.poisson_nll_loss,
    "quantile": lambda predicted, y: torch.maximum(
        0.5 * (y - predicted), 0.5 * (predicted - y)
    ).mean(),
}
SKLEARN_HAS = {
    "solver": ("adam", "sgd", "lbfgs"),
    "activation": ("relu", "tanh", "logistic"),
    "loss": ("squared_error", "poisson"),
    "early_stopping": (True,),
    "dtype": ("float64", "bfloat16"),
    "ensemble_size": (5,),
}


@dataclass
class Job:
    n_inputs: int
    hidden: tuple[int, ...]
    batch_size: int
    n_rows: int
    epochs: int
    n_classes: int = 0  # none: regression
    options: dict = field(default_factory=dict)
    multilabel: bool = False
    weighted: bool = False
    is_sparse: bool = False
    device: str = "cpu"

    def __post_init__(self):
        rng = np.random.default_rng(0)
        shape = (self.n_rows, self.n_inputs)
        self.dtype = np.float64 if self.options.get("dtype") == "float64" else np.float32
        if self.is_sparse:
            X = sparse.random_array(shape, density=100 / self.n_inputs, format="csr", rng=rng)
        else:
            X = rng.normal(size=shape)
        scores = X @ rng.normal(size=(self.n_inputs, self.n_classes or 1))
        scores = scores / scores.std() + 0.3 * rng.normal(size=scores.shape)
        if self.multilabel:
            self.y = (scores > 0).astype(int)
        elif self.n_classes:
            self.y = scores.argmax(1)
            self.y[: self.n_classes] = range(self.n_classes)
        else:
            self.y = np.abs(scores[:, 0]).astype(self.dtype)
        self.X = X.astype(self.dtype)
        self.weights = (
            rng.uniform(0.5, 2, self.n_rows).astype(self.dtype) if self.weighted else None
        )

    def shared_parameters(self):
        """No peer pays for a penalty, and none stops before its last epoch."""
        return {
            "hidden_layer_sizes": self.hidden,
            "batch_size": self.batch_size,
            "max_iter": self.epochs,
            "solver": "adam",
            "learning_rate": "constant",
            "learning_rate_init": 0.001,
            "alpha": 0.0,
            "early_stopping": False,
            "validation_fraction": 0.1,
            "n_iter_no_change": self.epochs,
            "tol": 0.0,
            "random_state": 0,
        }

    def ours(self):
        cls = sktorch_mlp.MLPClassifier if self.n_classes else sktorch_mlp.MLPRegressor
        return cls(
            **self.shared_parameters() | self.options, preprocessing=None, device=self.device
        )

    def sklearn(self):
        cls = neural_network.MLPClassifier if self.n_classes else neural_network.MLPRegressor
        options = {k: v for k, v in self.options.items() if k not in ("dtype", "ensemble_size")}
        return cls(**self.shared_parameters() | options)

    def contenders(self):
        """A function for each library that can do this job."""
        found = {"ours": lambda: self.ours().fit(self.X, self.y, self.weights)}
        peers = {}
        if all(value in SKLEARN_HAS.get(name, ()) for name, value in self.options.items()):
            for dtype in {self.dtype, np.float64}:
                X, y = self.X.astype(dtype), self.y if self.n_classes else self.y.astype(dtype)
                name = f"scikit-learn {dtype.__name__}"
                peers[name] = lambda X=X, y=y: self.sklearn().fit(X, y, self.weights)
        if self.options.get("solver") != "lbfgs" and not self.is_sparse:
            peers["torch loop"] = self.torch_loop
            if not (self.options or self.multilabel or self.weighted):
                peers["skorch"] = self.skorch
        repeats = range(self.options.get("ensemble_size", 1))
        return found | {name: lambda f=f: [f() for _ in repeats] for name, f in peers.items()}

    def module(self):
        layers = []
        for fan_in, fan_out in pairwise((self.n_inputs, *self.hidden)):
            layers.append(nn.Linear(fan_in, fan_out))
            if kind := self.options.get("normalization"):
                layers.append({"batch": nn.BatchNorm1d, "layer": nn.LayerNorm}[kind](fan_out))
            layers.append(ACTIVATIONS[self.options.get("activation", "relu")]())
            if rate := self.options.get("dropout"):
                layers.append(nn.Dropout(rate))
        module = nn.Sequential(*layers, nn.Linear(self.hidden[-1], self.n_classes or 1))
        return module.to(self.device, torch.float64 if self.dtype == np.float64 else torch.float32)

    def torch_loop(self):
        tensor = partial(torch.as_tensor, device=self.device)
        module, X, y = self.module(), tensor(self.X), tensor(self.y)
        optimizer = OPTIMIZERS[self.options.get("solver", "adam")](module.parameters(), lr=0.001)
        if self.multilabel:
            y, loss = y.to(X.dtype), functional.binary_cross_entropy_with_logits
        elif self.n_classes:
            loss = functional.cross_entropy
        else:
            y, loss = y[:, None], LOSSES[self.options.get("loss", "squared_error")]
        weights = tensor(self.weights) if self.weighted else None
        n_trained = len(X) - (len(X) // 10 if self.options.get("early_stopping") else 0)
        for _ in range(self.epochs):
            for rows in torch.randperm(n_trained, device=self.device).split(self.batch_size):
                optimizer.zero_grad()
                if self.weighted:
                    value = (
                        loss(module(X[rows]), y[rows], reduction="none") * weights[rows]
                    ).mean()
                else:
                    value = loss(module(X[rows]), y[rows])
                value.backward()
                optimizer.step()
            if n_trained < len(X):
                with torch.no_grad():
                    loss(module(X[n_trained:]), y[n_trained:]).item()
        return module

    def skorch(self):
        net = skorch.NeuralNet(
            self.module(),
            criterion=nn.CrossEntropyLoss if self.n_classes else nn.MSELoss,
            optimizer=OPTIMIZERS["adam"],
            lr=0.001,
            max_epochs=self.epochs,
            batch_size=self.batch_size,
            iterator_train__shuffle=True,
            train_split=None,
            callbacks="disable",
            device=self.device,
        )
        return net.fit(self.X, self.y if self.n_classes else self.y[:, None])
