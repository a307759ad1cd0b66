"""The closing table."""

from collections import Counter
from typing import Any, NamedTuple

WIDTH = 120
HARMLESS = ("passed", "skipped")


class Result(NamedTuple):
    part: str
    status: str  # One of HARMLESS, or FAILED, TIMEOUT or NO TIME.
    seconds: float
    note: str
    figures: dict[str, Any]

    def line(self) -> str:
        return f"{self.part:<18}{self.status:<8}{self.seconds:>4.0f} s  {self.note}"[:WIDTH]


def benchmark_lines(results: list[Result]) -> list[str]:
    """A line for each work. Where it was timed twice, the later one had more baselines to try."""
    rows = {
        row["work"]: row
        for result in results
        if result.part != "variations"  # Too many for one screen.
        for row in result.figures.get("rows", [])
    }
    line = "{work:<42}{unit:<9}{vqood:>9.5g}{baseline:>9.5g}{ratio:>7.2f}x  {baseline_form}"
    heading = f"{'':<51}{'vqood':>9}{'Baseline':>9}{'Ratio':>8}"
    notes = dict.fromkeys(note for result in results for note in result.figures.get("notes", []))
    lines = (line.format(**row)[:WIDTH] for row in rows.values())
    return ["", heading, *lines, *notes] if rows else []


def as_table(results: list[Result], gpus: list[str]) -> str:
    counts = Counter(result.status for result in results)
    tally = ", ".join(f"{count} {status}" for status, count in counts.items())
    where = f"On {gpus[0]}" if gpus else "NO GPU, so this says nothing of one. On the CPU"
    lines = [result.line() for result in results]
    return "\n".join([*lines, *benchmark_lines(results), "", f"{where}: {tally}."])
