#!/usr/bin/env bash
# Build the sdist and, from it, the wheel. Then run the main job on that wheel alone: in a new
# environment, without the extras, away from the checkout.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset PYTHONPATH

"${PYTHON:-python3}" -m venv env
env/bin/pip install --quiet --target builder build
PYTHONPATH=builder env/bin/python -m build --outdir dist "$checkout" > /dev/null

contents=$(tar -tf dist/*.tar.gz && env/bin/python -m zipfile --list dist/*.whl)
if grep -E '__pycache__|_cache/|\.nb[ic]\b|venv/' <<< "$contents"; then
    echo "The files above do not belong in a release." >&2
    exit 1
fi

env/bin/pip install --quiet --no-compile dist/*.whl
cp "$checkout/examples/abalone.csv" .
env/bin/repset prepare abalone.csv --target age --model c45 --repeats 1 --out parts
test -s parts/train.csv

mkdir -p "$checkout/dist"
cp dist/* "$checkout/dist"
