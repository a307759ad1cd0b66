#!/usr/bin/env bash
# Generates two synthetic cohorts, trains on one and scores the other. ./run demo calls this.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=$PWD/build/bin:$PATH
mkdir -p demo
cd demo
# Only what this script wrote before, or each run would keep the last one's files beside its own.
rm -f train.h5 test.h5 model.safetensors model.log.csv results/scores.csv

show() {
  echo "\$ $*" >&2
  "$@"
}

show vqood-phantom train.h5 --cases 120 --size 64 --slices 12 --seed 1
show vqood-phantom test.h5 --cases 60 --size 64 --slices 12 --seed 2 --shifted 10
show vqood-train train.h5 --preset small --detector-epochs 20 --epochs 15 --out model.safetensors
show vqood-infer model.safetensors test.h5 --out results

echo "The model is $PWD/model.safetensors"
echo "The scores of the synthetic test cases are in $PWD/results/scores.csv"
