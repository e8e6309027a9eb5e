"""Selection by support vectors."""

from typing import Annotated, Any, Literal, TypeAlias

import numpy as np

from repset.arrays import Floats, Ints, Mask
from repset.errors import InputError
from repset.parameters import Between, Count
from repset.sampler import Choice, DistanceSampler, Rows
from repset.selection.drop import NEEDED, drop_from_the_inside
from repset.selection.pruner import Pruner

Positive: TypeAlias = Annotated[float, Between(1e-12, 1e12)]

BEYOND_MARGIN = "not a support vector"


class SVMSelection(DistanceSampler):
    """Keep the support vectors of a support vector machine, and optionally thin them by DROP2.

    Li, Hu, Cai and Zhang 2005. Noisy rows are usually support vectors, and stay. The defaults are
    our choice, and so is uniting the support vectors of every pair of classes. The machine sees
    scaled, one-hot columns.

    Args:
        kernel: "rbf" or "linear".
        C: The cost of a row inside the margin.
        gamma: The RBF kernel's γ. "scale" is 1 ÷ the total variance of the columns.
        drop2: Whether to run DROP2 on the support vectors.
        n_neighbors: DROP2's k.
    """

    name = "svm"
    jobs = ("select",)
    row_limit = 30_000
    beyond_limit = "drop3"

    kernel: Literal["rbf", "linear"] = "rbf"
    C: Positive = 1.0
    gamma: Positive | Literal["scale"] = "scale"
    drop2: bool = False
    n_neighbors: Count = 3

    def _choose(self, rows: Rows) -> Choice:
        from sklearn.svm import SVC

        vectors = rows.vectors()
        vectors = vectors if vectors.size else np.zeros((len(rows), 1))
        gamma = 1 / (vectors.var(axis=0).sum() or 1) if self.gamma == "scale" else self.gamma
        machine = SVC(kernel=self.kernel, C=self.C, gamma=gamma)
        support = is_support_vector(machine, vectors, rows.labels)
        details = {"gamma": float(gamma)} if self.kernel == "rbf" else {}
        if not self.drop2:
            return Choice(support, BEYOND_MARGIN, "a support vector", details=details)
        pruner = Pruner(rows, self.n_neighbors, among=support)
        pruner.reasons[~support] = BEYOND_MARGIN
        drop_from_the_inside(pruner, repeat=False)
        return Choice(pruner.kept, pruner.reasons, NEEDED, details=details)


def is_support_vector(machine: Any, vectors: Floats, labels: Ints | Mask) -> Mask:
    """Fit a support vector machine, and mark its support vectors."""
    # Centred, as SVC takes its kernel's width from the variance of all cells together.
    machine.fit(vectors - vectors.mean(axis=0), labels)
    if not hasattr(machine, "support_"):
        raise InputError(f"{machine!r} has no support_. Use SVC or NuSVC as svm_estimator.")
    return np.isin(np.arange(len(vectors)), machine.support_)
