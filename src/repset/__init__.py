"""Choose the rows that a model should learn from.

The public names are listed in `__init__.pyi` and imported on first use, so that the command line
starts at once.
"""

import sys
from opcode import opname

import lazy_loader

_import_public, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

_CLEANS = 'sampling_strategy="auto", kind_sel="all", scale=None'

# What to call here in place of each name that only imbalanced-learn has.
_IMBLEARN_NAMES = {
    "BalancedBaggingClassifier": "repset.BalancedBagging(DecisionTreeClassifier())",
    "BalancedBatchGenerator": "repset.BalancedBatchSampler(X, y)",
    "BalancedRandomForestClassifier": "repset.BalancedForest()",
    "ClusterCentroids": 'repset.ClusterCenters(sampling_strategy="auto", scale=None)',
    "CondensedNearestNeighbour": 'repset.CNN(sampling_strategy="auto", scale=None)',
    "EasyEnsembleClassifier": "repset.EasyEnsemble()",
    "EditedNearestNeighbours": f"repset.ENN({_CLEANS})",
    "FunctionSampler": "repset.Chain([imblearn.FunctionSampler(func=func)])",
    "InstanceHardnessCV": "repset.KFold(5)",
    "NeighbourhoodCleaningRule": "repset.NCL(scale=None)",
    "Pipeline": "repset.Resampled(sampler, estimator)",
    "RUSBoostClassifier": "repset.RUSBoost()",
    "RepeatedEditedNearestNeighbours": f"repset.RENN({_CLEANS})",
    "SMOTEN": 'repset.SMOTE(metric="hvdm")',
    "SMOTENC": "repset.SMOTE(categorical=categorical_features)",
    "balanced_batch_generator": "repset.BalancedBatchSampler(X, y)",
    "geometric_mean_score": 'repset.score("g_mean", y_true, y_pred)',
    "make_imbalance": "repset.RandomUnderSampler(sampling_strategy=sizes).fit_resample(X, y)",
    "make_pipeline": "repset.Resampled(sampler, estimator)",
    "sensitivity_score": 'repset.score("sensitivity", y_true, y_pred)',
    "specificity_score": 'repset.score("specificity", y_true, y_pred)',
    # Its packages
    "combine": "repset.SMOTEENN()",
    "ensemble": "repset.BalancedForest()",
    "over_sampling": "repset.SMOTE()",
    "pipeline": "repset.Resampled(sampler, estimator)",
    "under_sampling": "repset.RandomUnderSampler()",
}


def __getattr__(name: str) -> object:
    if name not in _IMBLEARN_NAMES:
        return _import_public(name)
    # `from repset import ...` would replace the message of an AttributeError with its own.
    caller = sys._getframe(1)
    is_import = opname[caller.f_code.co_code[caller.f_lasti]] == "IMPORT_FROM"
    error = ImportError if is_import else AttributeError
    raise error(f"{name} is imbalanced-learn's name. In repset, use {_IMBLEARN_NAMES[name]}.")
