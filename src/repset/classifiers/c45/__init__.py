"""C4.5 decision trees, as Weka's J48 builds them.

`tree` holds the arrays and `flow` moves rows through them. `gain` chooses tests for `grow`, `prune`
cuts back, and `fit` joins the two. `predict` and `text` read the result.
"""

from repset.classifiers.c45.classifier import C45Classifier
from repset.classifiers.c45.fit import fit_tree
from repset.classifiers.c45.predict import tree_probabilities
from repset.classifiers.c45.tree import Tree

__all__ = ["C45Classifier", "Tree", "fit_tree", "tree_probabilities"]
