"""The figures of both sides, as a table or as JSON."""

import sys
from collections.abc import Callable
from statistics import median
from typing import NamedTuple

RATE = "slices/s"


class Row(NamedTuple):
    work: str
    unit: str
    vqood: float
    baseline: float
    baseline_form: str

    @property
    def ratio(self) -> float:
        """Above 1 where vqood is the better."""
        return self.vqood / self.baseline if self.unit == RATE else self.baseline / self.vqood

    def as_dict(self) -> dict[str, object]:
        return self._asdict() | {"ratio": self.ratio}


Trial = Callable[[], float]


def contest(work: str, unit: str, rounds: int, ours: Trial, baselines: dict[str, Trial]) -> Row:
    """Medians of turn-about rounds. The first tries each baseline; the rest keep to its best."""
    choose = max if unit == RATE else min
    our_figures, their_figures = [], []
    forms = list(baselines)
    for number in range(1, rounds + 1):
        print(f"{work}: round {number} of {rounds}", file=sys.stderr)
        our_figures.append(ours())
        figure, form = choose((baselines[form](), form) for form in forms)
        their_figures.append(figure)
        forms = [form]
    return Row(work, unit, median(our_figures), median(their_figures), forms[0])


def as_table(rows: list[Row]) -> str:
    width = max(len(row.work) for row in rows)
    line = f"{{:<{width}}}  {{:<8}} {{:>9}} {{:>9}} {{:>7}}  {{}}".format
    lines = [line("Work", "Unit", "vqood", "Baseline", "Ratio", "The baseline's best form")]
    for row in rows:
        figures = (f"{x:.0f}" if x >= 100 else f"{x:#.3g}" for x in (row.vqood, row.baseline))
        lines.append(line(row.work, row.unit, *figures, f"{row.ratio:.2f}x", row.baseline_form))
    return "\n".join(lines)
