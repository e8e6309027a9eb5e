"""C4.5 decision trees, as Weka's J48 builds them.

`tree` holds the arrays and `flow` moves rows through them. `gain` chooses tests for `grow`, and
`prune` cuts back.
"""

from repset.classifiers.c45.classifier import C45Classifier
from repset.classifiers.c45.grow import fit_tree
from repset.classifiers.c45.tree import Tree, tree_probabilities

__all__ = ["C45Classifier", "Tree", "fit_tree", "tree_probabilities"]
