#!/usr/bin/env bash
# Generates two synthetic cohorts, trains on one and judges the other. ./run demo calls this.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=$PWD/build/bin:$PATH
mkdir -p demo
cd demo
# Only what this script wrote before, or each run would keep the last one's files beside its own.
rm -rf train.h5 test.h5 model.{safetensors,log.csv,checkpoint} \
  results/{scores.csv,report.html,maps,evaluation}

show() {
  echo "\$ $*" >&2
  "$@"
}

show vqood-phantom train.h5 --cases 200 --size 64 --slices 12 --seed 1
show vqood-phantom test.h5 --cases 60 --size 64 --slices 12 --seed 2 --shifted 20
show vqood-train train.h5 --preset small --detector-epochs 12 --epochs 15 --out model.safetensors
show vqood-infer model.safetensors test.h5 --out results
show vqood-eval results/scores.csv --in-distribution synthetic --by ood_score,perceptual \
  --out results/evaluation

echo
echo "The verdicts on the synthetic test cases: $PWD/results/scores.csv"
echo "The report, for a browser:                $PWD/results/report.html"
echo "The rejection curve:                      $PWD/results/evaluation/rejection.svg"
