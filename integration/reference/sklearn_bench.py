"""Times each function beside scikit-learn on one core, and prints a table.

python3 -m venv build/sklearn
build/sklearn/bin/pip install --requirement integration/reference/sklearn-requirements.txt
build/sklearn/bin/python -B integration/reference/sklearn_bench.py

Names given as arguments choose functions.
"""

import re
import subprocess
import sys
import tempfile
import time
import warnings
from typing import Any

from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.ensemble import IsolationForest, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn_tables import Table, build_tests, read_tables
from threadpoolctl import threadpool_limits

BULK = 20_000  # rows that scikit-learn scores in one call


def counterparts(rows: int) -> dict[str, tuple[Any, str]]:
    """Each has our default sizes, and comes with the method that scores."""
    tree = {"max_depth": 20, "min_samples_leaf": 5}
    forest = RandomForestClassifier(max_leaf_nodes=1024, max_samples=25_000, **tree)
    network = MLPClassifier((64,), batch_size=32, learning_rate_init=0.01, max_iter=10)
    return {
        "k-means": (KMeans(3, n_init=4), "transform"),
        "k-means_lloyd": (KMeans(3, n_init=4), "transform"),
        "linear_regression": (LinearRegression(), "predict"),
        "ols": (LinearRegression(), "predict"),
        "ridge": (Ridge(rows**-0.5), "predict"),
        "lasso": (Lasso(0.5 / rows), "predict"),
        "decision_tree": (DecisionTreeClassifier(**tree), "predict"),
        "random_forest": (forest, "predict"),
        "naive_bayes": (GaussianNB(), "predict"),
        "logistic_regression": (LogisticRegression(C=10), "predict"),
        "mlp": (network, "predict"),
        "lda": (LinearDiscriminantAnalysis(solver="lsqr"), "predict"),
        "qda": (QuadraticDiscriminantAnalysis(), "predict"),
        "knn": (KNeighborsClassifier(3), "predict"),
        "isolation_forest": (IsolationForest(), "score_samples"),
        "pca": (PCA(1), "transform"),
        "pca_fit": (PCA(1), "transform"),
        "pca_cor": (make_pipeline(StandardScaler(), PCA(1)), "transform"),
    }


def time_theirs(function: str, table: Table) -> str:
    model, method = counterparts(len(table.y)).get(function, (None, ""))
    if model is None:
        return "none | none"
    start = time.perf_counter()
    model.fit(table.x, table.y)
    training = time.perf_counter() - start
    unseen, times = table.x[:BULK] + table.x[BULK : 2 * BULK] % 1 - 0.5, list[float]()
    while sum(times) < 0.3:
        start = time.perf_counter()
        getattr(model, method)(unseen)
        times.append(time.perf_counter() - start)
    return f"{sum(times) / len(times) / BULK * 1e9:,.0f} | {training:.2f}"


def main() -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)
    chosen = "|".join(sys.argv[1:]) or ".*"
    with tempfile.TemporaryDirectory() as folder:
        binary = build_tests(folder)
        table = read_tables(binary)["benchmark"]
        flags = ["run=^$", f"bench=Functions/^({chosen})$", "benchtime=300ms", "cpu=1"]
        ours = subprocess.check_output([binary, *(f"-test.{f}" for f in flags)], text=True)
    print("| Function | ns a score | s to train | scikit-learn: ns a row | s to train |")
    print("| --- | ---: | ---: | ---: | ---: |")
    pattern = r"Functions/(\S+).*?([\d.]+) ns/op.*?([\d.]+) s/training"
    with threadpool_limits(1):
        for function, score, training in re.findall(pattern, ours):
            theirs = time_theirs(function, table)
            print(f"| `{function}` | {float(score):,.0f} | {float(training):.2f} | {theirs} |")


if __name__ == "__main__":
    main()
