"""Training and scoring on work that vqood was not tuned to, one change at a time."""

from dataclasses import replace

from comparison.setting import Setting
from comparison.steps import compare_step
from comparison.table import Row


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


def compare_variations(base: Setting, works: list[str]) -> list[Row]:
    rows = []
    for work in works:
        for name, setting in variations_of(base).items():
            # Scoring has no batch for the user to set.
            if work != "score" or not name.startswith("batch"):
                row = compare_step(work, setting)
                rows.append(row._replace(work=f"{row.work}, {name}"))
    return rows
