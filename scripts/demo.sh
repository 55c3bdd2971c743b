#!/usr/bin/env bash
# Trains a classifier on synthetic images, and predicts with it.
set -euo pipefail
cd "$(dirname "$0")/.."

demo=build/demo
rm -rf "$demo"
show() {
  printf '\n$ %s\n' "$*"
  "$@"
}
show bin/fovea example classify $demo/data
show bin/fovea train classify --config $demo/data/recipe.toml --out $demo/run
show bin/fovea predict $demo/run $demo/data/images --out $demo/predictions.csv

cat <<TEXT

The results are in $PWD/$demo:
  run/report.html       the report, for a browser
  run/best.safetensors  the model
  run/history.csv       the scores of each epoch
  predictions.csv       a class and its probabilities for each image
TEXT
