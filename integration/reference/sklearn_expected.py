"""Writes what scikit-learn gives to internal/model/learn/testdata/sklearn.jsonl.

python3 -m venv build/sklearn
build/sklearn/bin/pip install --requirement integration/reference/sklearn-requirements.txt
build/sklearn/bin/python -B integration/reference/sklearn_expected.py
"""

import json
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import softmax
from scipy.stats import anderson
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.ensemble import IsolationForest, RandomForestClassifier
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import pairwise_distances, roc_auc_score
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn_tables import PACKAGE, Array, Table, build_tests, read_tables

PROBES = 12  # rows whose scores are kept
LABELS = 100  # rows whose classes are kept
TWO_POINTS = 0.02


@dataclass
class Trial:
    """One table, and what is expected on it."""

    name: str
    learnt: Table
    unseen: Table
    lines: list[str] = field(default_factory=list)

    def expect(
        self,
        call: str,
        want: Array,
        tolerance: float,
        rivals: Sequence[str] = (),
        measure: str = "scores",
    ) -> None:
        """A call, like each rival, reads "function operation key=value..."."""
        function, operation, *settings = call.split()
        values = [float(f"{v:.11g}") for v in np.atleast_1d(want)]
        line = {
            "function": function,
            "table": self.name,
            "settings": " ".join(settings),
            "operation": operation,
            "measure": measure,
            "tolerance": tolerance,
            "rivals": rivals,
            "want": [int(v) if v.is_integer() else v for v in values],
        }
        self.lines.append(json.dumps(line, separators=(",", ":")))

    def expect_classes(
        self, call: str, probabilities: Array, tolerance: float, rivals: Sequence[str] = ()
    ) -> None:
        function, verb, *settings = call.split()
        self.expect(call, probabilities.argmax(axis=1)[:LABELS], 0)
        call = " ".join([function, verb + "prob", *settings])
        self.expect(call, probabilities.max(axis=1)[:PROBES], tolerance, rivals)

    def scaled(self) -> tuple[Array, Array]:
        scaler = StandardScaler().fit(self.learnt.x, sample_weight=self.learnt.weights)
        return scaler.transform(self.learnt.x), scaler.transform(self.unseen.x)

    def fit(self, model: Any, x: Array = None) -> Any:  # noqa: ANN401
        weights = {} if self.learnt.weights is None else {"sample_weight": self.learnt.weights}
        return model.fit(self.learnt.x if x is None else x, self.learnt.y, **weights)

    def unsupervised(self) -> str:
        return f"label=x{self.learnt.x.shape[1]}"


def regressions(t: Trial) -> None:
    x, unseen = t.scaled()
    rows = len(x) if t.learnt.weights is None else t.learnt.weights.sum()
    for call, model, rival in [
        ("ols predict", LinearRegression(), "ridge predict"),
        ("linear_regression predict", LinearRegression(), "lasso predict"),
        ("ridge predict", Ridge(alpha=rows**-0.5), "ols predict"),
        ("ridge predict lambda=30", Ridge(alpha=30), "lasso predict lambda=30"),
        ("lasso predict", Lasso(0.5 / rows, tol=1e-14, max_iter=10**6), "ridge predict"),
        ("lasso predict lambda=30", Lasso(15 / rows, tol=1e-14, max_iter=10**6), "lasso predict"),
    ]:
        t.expect(call, t.fit(model, x).predict(unseen)[:PROBES], 1e-6, [rival])


def logistic(t: Trial) -> None:
    for settings, penalty, rival in [("", 0.1, "lda predictprob"), ("lambda=50", 50, None)]:
        model = t.fit(LogisticRegression(C=1 / penalty, solver="newton-cholesky", tol=1e-12))
        rivals = [rival or "logistic_regression classifyprob"]
        call = f"logistic_regression classify {settings}"
        t.expect_classes(call, model.predict_proba(t.unseen.x), 1e-5, rivals)


def trees(t: Trial) -> None:
    # Leaves are large here, since small ones tie and scikit-learn breaks ties at random.
    for settings, sizes in [("depth=4", {"max_depth": 4}), ("leaves=20", {"max_leaf_nodes": 20})]:
        model = t.fit(DecisionTreeClassifier(min_samples_leaf=30, random_state=0, **sizes))
        leaves = model.apply(t.unseen.x)
        weights = model.tree_.weighted_n_node_samples[leaves, None]
        smoothed = (model.predict_proba(t.unseen.x) * weights + 1) / (weights + model.n_classes_)
        call = f"decision_tree classify leaf_rows=30 {settings}"
        t.expect_classes(call, smoothed, 1e-9, ["decision_tree classifyprob"])


def bayes(t: Trial) -> None:
    model = t.fit(GaussianNB(var_smoothing=0))
    t.expect_classes(
        "naive_bayes classify", model.predict_proba(t.unseen.x), 1e-7, ["qda predictprob"]
    )


def nominal_bayes(t: Trial) -> None:
    counts = t.fit(CategoricalNB(), t.learnt.x[:, :3].argmax(axis=1)[:, None])
    bells = t.fit(GaussianNB(var_smoothing=0), t.learnt.x[:, 3:])
    joint = counts.predict_joint_log_proba(t.unseen.x[:, :3].argmax(axis=1)[:, None])
    joint += bells.predict_joint_log_proba(t.unseen.x[:, 3:]) - counts.class_log_prior_
    t.expect_classes("naive_bayes classify", softmax(joint, axis=1), 1e-7)


def discriminants(t: Trial) -> None:
    linear = t.fit(LinearDiscriminantAnalysis(solver="lsqr")).predict_proba(t.unseen.x)
    t.expect_classes("lda predict", linear, 1e-7, ["logistic_regression classifyprob"])
    quadratic = t.fit(QuadraticDiscriminantAnalysis()).predict_proba(t.unseen.x)
    t.expect_classes("qda predict", quadratic, 1e-7, ["lda predictprob"])


def neighbours(t: Trial) -> None:
    for settings, k, (x, unseen) in [
        ("", 3, (t.learnt.x, t.unseen.x)),
        ("k=15 scale=true", 15, t.scaled()),
    ]:
        classes = t.fit(KNeighborsClassifier(k), x).predict(unseen)
        t.expect(f"knn classify {settings}", classes[:LABELS], 0, ["knn classify k=1"])
        t.expect(f"knn classify {settings}", np.mean(classes == t.unseen.y), 1e-9, [], "accuracy")


def random_classifiers(t: Trial) -> None:
    x, unseen = t.scaled()
    linear = "logistic_regression classify"
    for call, model, rivals in [
        ("decision_tree classify", DecisionTreeClassifier(max_depth=20, min_samples_leaf=5), []),
        (
            "random_forest classify",
            RandomForestClassifier(max_depth=20, min_samples_leaf=5),
            ["decision_tree classify", linear],
        ),
        ("mlp predict", MLPClassifier((64,), max_iter=2000), [linear]),
    ]:
        accuracy = t.fit(model.set_params(random_state=0), x).score(unseen, t.unseen.y)
        t.expect(call, accuracy, TWO_POINTS, rivals, "accuracy")


def clusterings(t: Trial) -> None:
    x, label = t.learnt.x, t.unsupervised()
    means = KMeans(3, n_init=10, tol=0, random_state=0).fit(x).labels_
    for function, settings, labels, tolerance, rival in [
        ("k-means", "", means, 0.005, "hierarchical"),
        ("k-means_lloyd", "", means, 0.005, "hierarchical"),
        ("g-means", "", means, 0.005, "hierarchical"),
        ("x-means", "", means, 0.005, "hierarchical"),
        ("hierarchical", "", AgglomerativeClustering(3).fit(x).labels_, 1e-9, "k-means"),
        ("hierarchical", "k=7", AgglomerativeClustering(7).fit(x).labels_, 1e-9, "k-means"),
    ]:
        groups = sorted((x[labels == c] for c in set(labels)), key=lambda rows: rows[:, 0].mean())
        centres = np.array([rows.mean(axis=0) for rows in groups])
        distances = pairwise_distances(t.unseen.x[:PROBES], centres)
        nearest = distances.argmin(axis=1)
        tail = f"{label} {settings}"
        rivals = [f"{rival} distance {tail}"]
        t.expect(f"{function} distance {tail}", distances.min(axis=1), tolerance, rivals)
        t.expect(f"{function} clusterlabel {tail}", nearest, 0)
        squares = sum(rows.var(axis=0).sum() * len(rows) for rows in groups)
        t.expect(f"{function} wcss {tail}", squares / len(x), tolerance)


def normality(t: Trial) -> None:
    n = len(t.learnt.x)
    statistic = anderson(t.learnt.x[:, 0], method="interpolate").statistic
    t.expect("g-means split", statistic * (1 + 4 / n - 25 / n**2), 1e-7, [], "normality")


def isolation(t: Trial) -> None:
    forest, label = IsolationForest(random_state=0).fit(t.learnt.x), t.unsupervised()
    scores, learnt = -forest.score_samples(t.unseen.x), -forest.score_samples(t.learnt.x)
    auc = roc_auc_score(t.unseen.y, scores)
    t.expect(
        f"isolation_forest score {label}", auc, TWO_POINTS, [f"k-means distance {label}"], "auc"
    )
    label += " directions=0"  # as scikit-learn cuts
    call = f"isolation_forest score {label}"
    t.expect(call, auc, TWO_POINTS, [], "auc")
    t.expect(call, scores.mean(), 0.01, [f"{call} sample=16"], "mean")
    t.expect(call, scores[:PROBES], 0.04)
    flagged = np.mean(scores > learnt.mean() + 2 * learnt.std())
    t.expect(f"isolation_forest is_anomaly {label}", flagged, 0.01, [], "mean")


def components(t: Trial) -> None:
    plain, label = (t.learnt.x, t.unseen.x), t.unsupervised()
    for function, (x, unseen), rival in [
        ("pca", plain, "pca_cor"),
        ("pca_fit", plain, "pca_cor"),
        ("pca_cor", t.scaled(), "pca"),
    ]:
        model = PCA().fit(x)
        for i in (0, 2):
            for operation, want in [
                (f"explainedvariance[{i}] {label}", model.explained_variance_ratio_[i]),
                (f"applypca[{i}] {label}", model.transform(unseen)[:PROBES, i]),
            ]:
                t.expect(f"{function} {operation}", want, 1e-8, [f"{rival} {operation}"])


CHECKS = {
    "prices": [regressions, normality],
    "weighted prices": [regressions],
    "readings": [logistic, trees, random_classifiers, clusterings, normality],
    "machines": [logistic, trees, bayes, discriminants, neighbours, random_classifiers, components],
    "weighted machines": [logistic, trees, bayes],
    "sites": [regressions, logistic, nominal_bayes],
    "faults": [isolation],
}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        tables = read_tables(build_tests(folder))
    lines = []
    for name, checks in CHECKS.items():
        trial = Trial(name, *tables[name].halves())
        for check in checks:
            check(trial)
        lines += trial.lines
    (PACKAGE / "testdata/sklearn.jsonl").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
