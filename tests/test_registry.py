import subprocess
import sys

import pytest

import repset
from repset.registry import ON_PARTITIONS, SAMPLERS, SPLITTERS, check_runs_on_partitions


def test_every_public_method_is_found_by_its_name():
    public = [getattr(repset, name) for name in repset.__all__ if name != "distributed"]
    methods = [cls for cls in public if hasattr(cls, "jobs") and hasattr(cls, "name")]
    assert {*SAMPLERS.values(), *SPLITTERS.values()} == set(methods)
    assert len(SAMPLERS) + len(SPLITTERS) == len(methods)
    with pytest.raises(repset.InputError, match=r"Did you mean 'duplex'"):
        SPLITTERS.find("duplx")


def test_finding_one_method_leaves_the_others_unimported():
    code = "import repset, sys; repset.make('knn-und-random'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "repset.balancing.knn_und" in modules
    assert not {"repset.balancing.smote_variants", "repset.selection.svm"} & set(modules)


def test_only_the_listed_methods_run_on_partitions():
    class Own(repset.SMOTE):
        pass

    for name in ON_PARTITIONS:
        check_runs_on_partitions((SPLITTERS.get(name) or SAMPLERS[name])())
    for method in (repset.ENN(), repset.Duplex(), Own(), "smote"):
        with pytest.raises(repset.InputError, match="needs the whole table in memory"):
            check_runs_on_partitions(method)
