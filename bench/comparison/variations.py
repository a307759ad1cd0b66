"""Training and scoring on work that vqood was not tuned to, one change at a time."""

from dataclasses import replace
from functools import partial

from comparison.setting import Setting
from comparison.steps import STEPS, compare_step
from comparison.table import Job, Row


def variations_of(base: Setting) -> dict[str, Setting]:
    variations = {
        "small preset": replace(base, preset="small"),
        "128x128": replace(base, cohort=None, size=128),
        "320x320": replace(base, cohort=None, size=320),
        "batch 1": replace(base, batch=1),
        "batch 7": replace(base, batch=7),
        "512 codes of 64": replace(base, codes=512, dim=64),
        "fp32": replace(base, precision="fp32"),
    }
    if not base.on_gpu:
        variations["AVX2"] = replace(base, precision="fp32", avx2=True)
    return variations


def compare_variation(work: str, setting: Setting, title: str) -> list[Row]:
    return [compare_step(work, setting)._replace(work=title)]


def variation_jobs(base: Setting, works: list[str]) -> dict[str, Job]:
    jobs: dict[str, Job] = {}
    for work in works:
        for name, setting in variations_of(base).items():
            # Scoring has no batch for the user to set.
            if work != "score" or not name.startswith("batch"):
                title = f"{STEPS[work]}, {name}"
                jobs[title] = partial(compare_variation, work, setting, title)
    return jobs
