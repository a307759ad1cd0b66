"""What both sides are asked to do, and on which cohort."""

import os
from dataclasses import dataclass
from pathlib import Path

BENCH = Path(__file__).resolve().parents[1]
PROGRAMS = Path(os.environ.get("VQOOD_BUILD", BENCH.parent / "build")) / "bin"
REAL_COHORT = Path(os.environ.get("VQOOD_DATA", BENCH.parent / "../shared/data")) / "prostatex.h5"

PRESET_BATCHES = {"paper": 32, "small": 8}
PAPER_SIZE = 240
AVX2_CAP = {
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "FAISS_OPT_LEVEL": "avx2",
}


@dataclass(frozen=True)
class Setting:
    scratch: Path
    cohort: Path | None  # None for a synthetic one, `size` pixels across.
    size: int
    preset: str
    batch: int
    codes: int | None
    dim: int | None
    device: str
    precision: str
    threads: int
    avx2: bool
    eager: bool
    rounds: int
    seconds: float
    method: str | None = None  # None for the default.

    @property
    def on_gpu(self) -> bool:
        return self.device != "cpu"

    @property
    def scoring_batches(self) -> list[int]:
        """Those that the twin tries. vqood chooses its own."""
        return [16, 32] if self.on_gpu else [2, 8]

    @property
    def environment(self) -> dict[str, str]:
        return AVX2_CAP if self.avx2 else {}

    def flags(self, *names: str) -> list[str]:
        """The named fields that are set, after the three that every program takes."""
        values = {name: getattr(self, name) for name in ("device", "precision", "threads", *names)}
        return [f"--{name}={value}" for name, value in values.items() if value is not None]

    def describe(self) -> dict[str, object]:
        cohort = self.cohort.name if self.cohort else f"synthetic {self.size}x{self.size}"
        names = ("preset", "batch", "codes", "dim", "device", "precision", "threads")
        names_set = [name for name in (*names, "avx2", "eager") if getattr(self, name)]
        return {"cohort": cohort} | {name: getattr(self, name) for name in names_set}


def cpu_has_bf16() -> bool:
    return not {"avx512_bf16", "amx_bf16"}.isdisjoint(Path("/proc/cpuinfo").read_text().split())
