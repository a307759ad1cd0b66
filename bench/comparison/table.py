"""The figures of both sides, as a table or as JSON."""

import sys
from collections.abc import Callable
from statistics import median
from typing import NamedTuple

from comparison.processes import CommandError

RATE = "slices/s"
COLUMNS = "{}  {:<8} {:>9} {:>9} {:>7}  {}".format
NOTES = [
    "vqood detects all-zero slices once a run; the twin does not.",
    "On a CPU, vqood runs a large batch in pieces; the twin does not.",
]


class Row(NamedTuple):
    work: str
    unit: str
    vqood: float
    baseline: float
    baseline_form: str
    failed_forms: tuple[str, ...] = ()

    @property
    def ratio(self) -> float:
        """Above 1 where vqood is the better."""
        return self.vqood / self.baseline if self.unit == RATE else self.baseline / self.vqood

    def as_dict(self) -> dict[str, object]:
        return self._asdict() | {"ratio": self.ratio}


Trial = Callable[[], float]
Job = Callable[[], list[Row]]


def try_each(baselines: dict[str, Trial]) -> dict[str, float]:
    """The figures of the forms that ran, of which there must be one."""
    figures = {}
    for form, trial in baselines.items():
        try:
            figures[form] = trial()
        except CommandError as error:
            print(error, file=sys.stderr)
    if not figures:
        raise CommandError("No form of the baseline ran.")
    return figures


def contest(work: str, unit: str, rounds: int, ours: Trial, baselines: dict[str, Trial]) -> Row:
    """Medians of turn-about rounds. The first tries each baseline; the rest keep to its best."""
    print(f"{work}: round 1 of {rounds}", file=sys.stderr)
    our_figures, tried = [ours()], try_each(baselines)
    choose = max if unit == RATE else min
    best = choose(tried, key=lambda form: tried[form])
    their_figures = [tried[best]]
    for number in range(2, rounds + 1):
        print(f"{work}: round {number} of {rounds}", file=sys.stderr)
        our_figures.append(ours())
        their_figures.append(baselines[best]())
    failed = tuple(form for form in baselines if form not in tried)
    return Row(work, unit, median(our_figures), median(their_figures), best, failed)


def line_of(row: Row, width: int = 0) -> str:
    figures = (f"{x:.0f}" if x >= 100 else f"{x:#.3g}" for x in (row.vqood, row.baseline))
    return COLUMNS(
        row.work.ljust(width), row.unit, *figures, f"{row.ratio:.2f}x", row.baseline_form
    )


def as_table(rows: list[Row]) -> str:
    width = max((len(row.work) for row in rows), default=0)
    titles = ("Work".ljust(width), "Unit", "vqood", "Baseline", "Ratio", "The baseline's best form")
    return "\n".join([COLUMNS(*titles), *(line_of(row, width) for row in rows), "", *NOTES])
