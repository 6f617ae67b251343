"""The parts of the two estimators' docstrings that are the same."""

import textwrap

_PARAMETERS = """\
hidden_layer_sizes : int or sequence of int, default=(128,)
    The number of units in each hidden layer.
activation : str or nn.Module class, default="relu"
    ``"identity"``, ``"logistic"``, ``"tanh"``, ``"relu"``, ``"elu"``, ``"selu"``, ``"gelu"``,
    ``"silu"``, ``"mish"`` or ``"leaky_relu"``.
normalization : {None, "batch", "layer"}, default=None
    Applied in each hidden layer, before the activation.
init : {"glorot_uniform", "he", "torch"} or callable, default="glorot_uniform"
    How the first weights are drawn. A callable fills a weight tensor in place, as those in
    ``torch.nn.init`` do, and the biases start at zero.
network : callable, default=None
    A picklable ``(n_inputs, n_outputs) -> nn.Module``, in place of the MLP. It gets one input
    for each column of ``X``, and returns logits or raw predictions.
ensemble_size : int, default=1
    The number of networks to train and average. Each holds out other rows.
preprocessing : {"auto", "standard", None}, default="auto"
    ``"auto"`` reads any table: it scales and bins numbers, and encodes categories, dates, text
    and gaps. ``"standard"`` only standardises. Both standardise a regression target. ``None``
    takes the values as they are.
categorical_features : "from_dtype", None or array-like, default="from_dtype"
    Names, positions or a boolean mask of the columns to read as categories even if they hold
    numbers. ``"from_dtype"`` takes those of a categorical dtype.
solver : str, torch.optim.Optimizer class or a partial of one, default="adamw"
    ``"adamw"``, ``"adam"``, ``"sgd"``, ``"rmsprop"``, ``"adagrad"``, ``"adadelta"`` or
    ``"lbfgs"``.
batch_size : int or "auto", default="auto"
    Rows in each step. ``"auto"`` is about 128, growing to 1,024 with the data.
max_iter : int or "auto", default="auto"
    The most epochs, or iterations of L-BFGS. ``"auto"`` is more for few rows and less for many.
learning_rate : {"auto", "cosine", "constant", "invscaling", "adaptive"}, default="auto"
    The schedule of the rate. ``"auto"`` is a warm-up and a cosine decay in `fit`, and constant
    in `partial_fit`.
learning_rate_init : float or "auto", default="auto"
    The highest rate of the schedule. ``"auto"`` suits the solver and the size of the network.
power_t : float, default=0.5
    ``"invscaling"`` divides the rate by the number of rows seen, to this power.
plateau_factor : float, default=0.2
    What ``"adaptive"`` multiplies the rate by when the loss stalls.
min_learning_rate : float, default=1e-06
    ``"adaptive"`` stops when the loss stalls at this rate or below.
momentum : float, default=0.9
    For ``"sgd"``. Zero gives plain gradient descent.
nesterovs_momentum : bool, default=True
    For ``"sgd"``.
beta_1 : float, default=0.9
    How slowly Adam and AdamW forget past gradients.
beta_2 : float, default=0.999
    How slowly they forget past squared gradients.
epsilon : float, default=1e-08
    Keeps them from dividing by zero.
max_fun : int, default=15000
    The most evaluations of the loss in ``"lbfgs"``.
max_grad_norm : float, default=None
    Longer gradients are scaled down to this length.
shuffle : bool, default=True
    Whether each epoch takes the rows in a new order.
alpha : float, default=0.0
    scikit-learn's L2 penalty: it spares the biases, and is divided by the size of the batch.
weight_decay : float or "auto", default="auto"
    As in ``torch.optim``. ``"auto"`` follows the length of the run for ``"adamw"``, and is zero
    for the other named solvers.
dropout : float, default=0.0
    The share of hidden units that each step leaves out.
early_stopping : bool or "auto", default="auto"
    Whether to watch the loss on held-out rows, and keep the best weights. ``"auto"`` does so
    from 60 rows. It also averages the weights over recent epochs, calibrates probabilities and,
    unless you set ``max_iter`` or ``learning_rate``, ends by learning from the held-out rows.
validation_fraction : float or "auto", default="auto"
    The share of rows to hold out. ``"auto"`` is a tenth, or up to a fifth of a small table.
n_iter_no_change : int or "auto", default="auto"
    Training stops after more than this many epochs without a gain of ``tol``. ``"auto"`` is 10,
    and longer under a cosine.
tol : float or "auto", default="auto"
    The least fall in the loss that counts as a gain. ``"auto"`` is 1e-4, and 0 under a cosine.
warm_start : bool, default=False
    Whether `fit` goes on from the current weights. The schedule and the optimizer start afresh.
random_state : int, RandomState or None, default=None
    An integer gives the same model each time.
verbose : bool, default=False
    Whether to show a progress bar with the loss.
device : "auto", str or torch.device, default="auto"
    ``"auto"`` takes CUDA or MPS if there is one and the job is large enough to gain from it.
dtype : {"float32", "float64", "bfloat16", None}, default="float32"
    The precision of training. ``"bfloat16"`` is mixed precision, and ``None`` follows ``X``.
"""

_ATTRIBUTES = """\
module_ : torch.nn.Module
    The network, from encoded inputs to raw outputs.
device_ : torch.device
    Where it is.
coefs_, intercepts_ : list of ndarray
    Each layer's weights, of shape (inputs, outputs), and biases. Only for a single MLP.
loss_curve_ : list of float
    The training loss of each epoch, on the encoded target. An ensemble gives its mean.
validation_loss_curve_, validation_scores_ : list of float or None
    The loss and the score on the held-out rows after each epoch.
learning_rate_curve_ : list of float
    The rate in the middle of each epoch.
loss_ : float
    The last training loss.
best_loss_ : float or None
    The lowest training loss, or None under early stopping.
best_validation_score_ : float or None
    The highest of ``validation_scores_``.
n_iter_ : int
    The number of epochs in the last call.
t_ : int
    The number of rows trained on, counting each epoch.
n_features_in_ : int
    The number of columns of ``X``.
feature_names_in_ : ndarray of str
    Their names, if they had any.
n_layers_ : int
    The number of layers, with the input and the output.
n_outputs_ : int
    The width of the last one.
out_activation_ : str
    The function from raw outputs to predictions.
"""


def with_shared_sections[T: type](cls: T) -> T:
    """Fill in ``{parameters}`` and ``{attributes}``."""
    for name, text in (("{parameters}", _PARAMETERS), ("{attributes}", _ATTRIBUTES)):
        cls.__doc__ = (cls.__doc__ or "").replace(name, textwrap.indent(text, "    ").strip())
    return cls
