# SPDX-License-Identifier: GPL-2.0-only
"""The processes and files of one case."""

import contextlib
import os
import select
import signal
import subprocess
from pathlib import Path
from typing import Any

TIMEOUT_S = 120


class Failure(Exception):
    """The case could not be run, which says nothing of the analysis."""


def output_of(*command: object, **options: Any) -> str:
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, timeout=TIMEOUT_S, **options)
    if done.returncode:
        raise Failure(f"{' '.join(words)}: status {done.returncode}: {done.stderr.strip()}")
    return str(done.stdout)


def family(pid: int) -> set[int]:
    """A process and its descendants."""
    pids = {pid}
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            for child in children.read_text().split():
                pids |= family(int(child))
    return pids


class Stage(contextlib.ExitStack):
    """Leaving it ends the processes that it started, the last first."""

    def __init__(self, directory: Path, programs: Path) -> None:
        super().__init__()
        self.directory = directory
        self.programs = programs
        self.log_path = directory / "log"
        # A file, since a write to a pipe would be one more message for the path to follow.
        self.log = os.open(self.log_path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o644)
        self.callback(os.close, self.log)

    def note(self, *words: object) -> None:
        os.write(self.log, (" ".join(map(str, words)) + "\n").encode())

    def start(self, *command: object, stop: int = signal.SIGTERM,
              **options: Any) -> "subprocess.Popen[str]":
        options = {"stdin": subprocess.DEVNULL, "stdout": self.log, "stderr": self.log, **options}
        process = subprocess.Popen([str(word) for word in command], cwd=self.directory,
                                   text=True, **options)
        self.enter_context(process)
        self.callback(process.send_signal, stop)
        return process


class Dialogue:
    """A program that answers each line with a line."""

    def __init__(self, stage: Stage, *command: object) -> None:
        self.process = stage.start(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def say(self, line: str) -> None:
        assert self.process.stdin
        print(line, file=self.process.stdin, flush=True)

    def has_answered(self) -> bool:
        return bool(select.select([self.process.stdout], [], [], 0)[0])

    def hear(self) -> str:
        assert self.process.stdout
        line = self.process.stdout.readline()
        if not line:
            raise Failure(f"{self.process.args!r} ended early")
        return line

    def ask(self, line: str) -> str:
        self.say(line)
        return self.hear()

    def finish(self) -> None:
        self.process.communicate(timeout=TIMEOUT_S)
        if self.process.returncode:
            raise Failure(f"{self.process.args!r}: status {self.process.returncode}")
