"""Our balanced ensembles beside imbalanced-learn's balanced random forest, on the same 10 folds.

python benchmarks/best_peer.py FOLDER [OUT]

Every other table, by name, chooses the candidate with the best sum of AUC and G-mean. The rest
then confirm it, and take no part in the choice.
"""

import sys
from pathlib import Path

import pandas as pd
from imblearn.ensemble import BalancedRandomForestClassifier

import repset
from repset import BalancedBagging, BalancedForest, EasyEnsemble, KNNUndRandom
from timing import print_header, print_row

PEER = {"imbalanced-learn's forest": BalancedRandomForestClassifier()}
CANDIDATES = {
    "BalancedForest": BalancedForest(),
    "BalancedForest, KNN-Und": BalancedForest(sampler=KNNUndRandom()),
    "BalancedForest, random cuts": BalancedForest(splitter="random", max_features=0.5),
    "BalancedForest, random cuts, KNN-Und": BalancedForest(
        splitter="random", max_features=0.5, sampler=KNNUndRandom()
    ),
    "BalancedBagging, KNN-Und": BalancedBagging(sampler=KNNUndRandom()),
    "EasyEnsemble": EasyEnsemble(n_estimators=10),
    "EasyEnsemble, KNN-Und": EasyEnsemble(n_estimators=10, sampler=KNNUndRandom()),
}


def main(folder, out="build/study"):
    def scores(paths, models, method="none"):
        tables, state = {path.stem: path for path in paths}, Path(out, "peer.jsonl")
        result = repset.benchmark(tables, "class", methods=method, models=models, state=state)
        assert not result.failures, result.failures
        return result.to_arrow().to_pandas().set_index(["model", "table"])[["auc", "g_mean"]]

    def show(title, found):
        print_header(title, "AUC", "G-mean")
        for name, means in found.groupby("model", sort=False).mean().iterrows():
            print_row(name, f"{means.auc:.3f}", f"{means.g_mean:.3f}")
        print()

    paths = sorted(Path(folder).glob("*.csv"))
    choosing, confirming = paths[::2], paths[1::2]
    tried = {name: ({name: model}, "none") for name, model in CANDIDATES.items()}
    tuned = "BalancedForest, tuned threshold"
    tried[tuned] = {tuned: BalancedForest()}, "threshold"
    first = pd.concat([scores(choosing, PEER | CANDIDATES), scores(choosing, *tried[tuned])])
    show(f"Choosing, {len(choosing)} sets", first)

    best = first.loc[list(tried)].sum(axis=1).groupby("model").mean().idxmax()
    second = pd.concat([scores(confirming, PEER), scores(confirming, *tried[best])])
    show(f"Confirming, {len(confirming)} sets", second)
    lead = second.loc[best] - second.loc[next(iter(PEER))]
    for measure, values in lead.items():
        print(f"Lead in {measure}: {values.mean():+.3f} ± {values.sem():.3f} (standard error)")
    print()
    show(f"All {len(paths)} sets", pd.concat([first.loc[[*PEER, best]], second]))


if __name__ == "__main__":
    main(*sys.argv[1:])
