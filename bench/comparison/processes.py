"""Runs either side, and measures it from outside."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

from comparison.setting import BENCH, PROGRAMS, Setting

# glibc otherwise maps and faults in every large tensor anew at each step.
FAST_ALLOCATOR = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 40)}


class CommandError(Exception):
    pass


class Finished(NamedTuple):
    output: str
    seconds: float
    peak_host_bytes: int

    @property
    def json(self) -> Any:
        return json.loads(self.output)


def execute(command: list[str], environment: dict[str, str]) -> Finished:
    """Raises CommandError if the command fails, and shows its messages only then."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as messages:
        start = time.perf_counter()
        variables = os.environ | environment
        with subprocess.Popen(command, stdout=output, stderr=messages, env=variables) as child:
            _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        output.seek(0)
        messages.seek(0)
        if status != 0:
            raise CommandError(f"{messages.read()}This failed: {shlex.join(command)}")
        return Finished(output.read(), seconds, 1024 * usage.ru_maxrss)


def run_ours(setting: Setting, program: str, *arguments: object) -> Finished:
    return execute([str(PROGRAMS / program), *map(str, arguments)], setting.environment)


def run_twin(
    setting: Setting, module: str, *arguments: object, allocator: dict[str, str] = FAST_ALLOCATOR
) -> Finished:
    path = os.pathsep.join(filter(None, [str(BENCH), os.environ.get("PYTHONPATH")]))
    command = [sys.executable, "-m", f"twin.{module}", *map(str, arguments)]
    return execute(command, setting.environment | allocator | {"PYTHONPATH": path})


def synthetic_cohort(setting: Setting, cases: int, slices: int = 30) -> Path:
    path = setting.scratch / f"synthetic-{cases}x{slices}x{setting.size}.h5"
    if not path.exists():
        shape = ("--cases", cases, "--slices", slices, "--size", setting.size)
        run_ours(setting, "vqood-phantom", path, *shape, "--seed", 1)
    return path


def cohort_of(setting: Setting) -> Path:
    return setting.cohort or synthetic_cohort(setting, cases=4)
