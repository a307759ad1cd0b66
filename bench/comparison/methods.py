"""A training step and scoring, of each method but the default."""

from dataclasses import replace
from functools import partial

from comparison.setting import Setting
from comparison.steps import compare_step
from comparison.table import Job, Row

# What each trains that the default does not, by bench_step's name for it.
TRAINED = dict.fromkeys(("ae", "memae", "vqvae"), "vqvae") | dict.fromkeys(
    ("mc-dropout", "ensemble", "fcdd", "prototype"), "detector"
)


def compare_method(method: str, work: str, setting: Setting) -> list[Row]:
    row = compare_step(work, replace(setting, method=method))
    return [row._replace(work=f"{method}, {'scoring' if work == 'score' else 'training step'}")]


def method_jobs(setting: Setting, methods: list[str]) -> dict[str, Job]:
    return {
        f"{method} {work}": partial(compare_method, method, work, setting)
        for method in methods
        for work in (TRAINED[method], "score")
    }
