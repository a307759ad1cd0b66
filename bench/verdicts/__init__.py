"""The experiments behind docs/results.md, which bench/judge_verdicts.py runs."""
