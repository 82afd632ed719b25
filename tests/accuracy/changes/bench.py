# SPDX-License-Identifier: GPL-2.0-only
"""Recording and asking, in a scratch directory."""

import json
import re
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from judge.processes import output_of


@dataclass(frozen=True)
class Bench:
    top: Path
    directory: Path

    @property
    def wakeline(self) -> Path:
        return self.top / "build/wakeline"

    def shell_line(self, command: str) -> str:
        """The words "shapes" and "regress" become those workloads."""
        workloads = self.top / "build/tests/workloads"
        return re.sub(r"\b(shapes|regress)\b", lambda word: str(workloads / word[0]), command)

    def record(self, trace: str, command: str) -> dict[str, int]:
        """Returns what the program said of itself."""
        (self.directory / trace).parent.mkdir(exist_ok=True)
        (self.directory / trace).unlink(missing_ok=True)
        return numbers_in(output_of(self.wakeline, "record", "-o", trace, "--", "sh", "-c",
                                    self.shell_line(command), cwd=self.directory))

    def time(self, command: str) -> int:
        start = time.monotonic_ns()
        output_of("sh", "-c", self.shell_line(command), cwd=self.directory)
        return time.monotonic_ns() - start

    def ask(self, *words: object) -> Any:
        return json.loads(output_of(self.wakeline, *words, "--json", cwd=self.directory))


def numbers_in(text: str) -> dict[str, int]:
    return {key: int(value) for key, value in re.findall(r"(\w+)[= ](\d+)\b", text)}


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_head(*cells: str) -> None:
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))
