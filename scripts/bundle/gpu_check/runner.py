"""Runs one part's commands, into its log and within its time."""

import os
import shlex
import signal
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TextIO

from .host import BUNDLE, Host


class FailedError(Exception):
    def __init__(self, message: str, output: str = "") -> None:
        super().__init__(message)
        self.output = output


class SkippedError(Exception):
    pass


@dataclass
class Runner:
    host: Host
    log: TextIO
    deadline: float
    figures: dict[str, Any] = field(default_factory=dict)  # For the JSON file.

    def run(self, *command: object) -> str:
        """Gives the standard output, or raises FailedError or subprocess.TimeoutExpired."""
        words = list(map(str, command))
        print("$", shlex.join(words), file=self.log, flush=True)
        start = len(self.logged())
        with subprocess.Popen(
            words,
            stdout=subprocess.PIPE,
            stderr=self.log,
            env=self.host.environment,
            cwd=BUNDLE,
            errors="replace",
            start_new_session=True,
        ) as child:
            output = self._wait(child)
        messages = self.logged()[start:]
        print(output, file=self.log, flush=True)
        if child.returncode != 0:
            last_line = (messages or output).strip().rpartition("\n")[2]
            raise FailedError(f"status {child.returncode}: {last_line}", output)
        return output

    def _wait(self, child: subprocess.Popen[str]) -> str:
        try:
            return child.communicate(timeout=self.deadline - time.monotonic())[0]
        except (subprocess.TimeoutExpired, KeyboardInterrupt):
            os.killpg(child.pid, signal.SIGKILL)  # Its own children would keep the GPU busy.
            print(child.communicate()[0], file=self.log, flush=True)
            raise

    def logged(self) -> str:
        return Path(self.log.name).read_text(errors="replace")

    def run_program(self, name: str, *arguments: object) -> str:
        return self.run(BUNDLE / "bin" / name, *arguments)

    def require_gpu(self) -> None:
        if not self.host.gpus:
            raise SkippedError("no GPU")
