#!/usr/bin/env bash
# The KNN-Und study, with balancing inside the folds. Run it again to resume.
#
#   benchmarks/study.sh FOLDER [OUT]
set -euo pipefail
tables=$1 out=${2:-build/study}
mkdir -p "$out"

run() {
    time repset benchmark "$tables" --target class --groups none --time none \
        --state "$out/state.jsonl" --force \
        --scores "$out/$1.csv" "${@:2}" > "$out/$1.txt"
}

run in-folds --models c45,knn:n_neighbors=1 --repeats 10 --once-above 2999 --methods \
    none,random-under,smote:k_neighbors=sqrt,enn:n_neighbors=sqrt,ncl:n_neighbors=sqrt,knn-und,knn-und-random
run searches --models c45,knn:n_neighbors=1 --max-rows 499 --methods ebus,genetic-oversampling

# Beyond the paper: what sets the defaults of `balance` and `evaluate`.
run defaults --models c45,forest --methods \
    none,class-weights,random-under,guided-under,knn-und-random,smote
