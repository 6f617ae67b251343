import os

import joblib
from distributed import Client, LocalCluster
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from sktorch_mlp import MLPClassifier


def test_a_search_on_a_cluster_gives_the_same_results_as_in_one_process():
    def score(model, X, y):
        return {"loss": -log_loss(y, model.predict_proba(X)), "process": os.getpid()}

    X, y = load_wine(return_X_y=True)
    pipeline = make_pipeline(MinMaxScaler(), MLPClassifier(dropout=0.1, random_state=0))
    grid = {"mlpclassifier__hidden_layer_sizes": [8, 16], "mlpclassifier__solver": ["sgd", "adam"]}
    local = GridSearchCV(pipeline, grid, scoring=score, refit="loss", cv=2).fit(X, y)

    # Two threads in each worker, so that fits also run side by side within one process.
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=2,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )
    with cluster, Client(cluster) as client, joblib.parallel_config(backend="dask"):
        remote = clone(local).set_params(n_jobs=-1).fit(X, y)
        workers = set(client.run(os.getpid).values())

    for fold in range(2):
        assert set(remote.cv_results_[f"split{fold}_test_process"]) <= workers
        key = f"split{fold}_test_loss"
        assert_array_equal(remote.cv_results_[key], local.cv_results_[key])
    assert_array_equal(remote.predict_proba(X), local.predict_proba(X))
