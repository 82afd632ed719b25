# SPDX-License-Identifier: GPL-2.0-only
"""Each prediction against an untraced rerun with the change really made."""

import re
import shutil
from dataclasses import dataclass
from statistics import median

from judge.processes import output_of

from .bench import Bench, print_head, print_row

ROUNDS = 3
COZ_ROUNDS = 3
MAKEFILE = """program: big.o a.o b.o c.o d.o e.o f.o
\t{shapes} step compile=150000
big.o:
\t{shapes} step compile=$(BIG) big.c
%.o:
\t{shapes} step compile=200000
"""


@dataclass(frozen=True)
class Case:
    name: str
    command: str  # with {} where the change goes
    before: str
    after: str
    options: str
    bound: float = 5


def of_function(name: str, command: str, function: str, us: int, factor: int) -> Case:
    return Case(f"{name}: `{function}` ×{factor}", command, f"{function}={us}",
                f"{function}={us // factor}", f"--faster {function}={factor}")


PIPELINE = "shapes stage first=1 encode=2000 | shapes stage {} >/dev/null"
CASES = [
    of_function("two branches", "shapes branches {}", "long_branch", 800000, 4),
    of_function("two branches", "shapes branches {}", "short_branch", 500000, 2),
    of_function("one in the main thread", "shapes branches inline=1 {}", "long_branch", 800000, 4),
    of_function("a busy lock", "shapes lock outside=1000 {}", "inside", 4000, 2),
    of_function("a busy lock", "shapes lock inside=4000 {}", "outside", 1000, 2),
    of_function("an easy lock", "shapes lock inside=3000 {}", "outside", 6000, 6),
    of_function("an easy lock", "shapes lock outside=6000 {}", "inside", 3000, 3),
    of_function("a full queue", "shapes queue {}", "consume", 3500, 5),
    of_function("a full queue", "shapes queue {}", "produce", 2000, 2),
    of_function("an empty queue", "shapes queue consume=1500 {}", "produce", 4000, 4),
    of_function("a pipeline", PIPELINE, "compress", 3500, 5),
    Case("a queue on 1 CPU", "{} shapes queue", "", "taskset -c 0", "--cpus 1"),
    Case("two branches on 2 CPUs, from 1", "{} shapes branches", "taskset -c 0", "taskset -c 0,1",
         "--cpus 2"),
    Case("`make -j2`: the longest step ×4", "make -s -j2 BIG={}", "1600000", "400000",
         "--faster command:big.c=4", 10),
]


def coz_wall_ns(bench: Bench, command: str, line: str, percent: int) -> int:
    """The program's time, less the delays by which Coz makes one line seem faster."""
    profile = bench.directory / "profile.coz"
    profile.unlink(missing_ok=True)
    output_of("coz", "run", "--end-to-end", "--fixed-line", line, "--fixed-speedup", percent,
              "---", *bench.shell_line(command).split(), cwd=bench.directory)
    return sum(map(int, re.findall(r"^experiment.*\bduration=(\d+)", profile.read_text(), re.M)))


def coz_ratio(bench: Bench, case: Case) -> float | None:
    """Coz knows one process, and lines; it takes speed-ups in whole percent."""
    chosen = re.fullmatch(r"--faster (\w+)=(\d+)", case.options)
    if not chosen or "|" in case.command or not shutil.which("coz"):
        return None
    source = (bench.top / "tests/workloads/shapes.c").read_text().splitlines()
    line = f"shapes.c:{source.index(f'DEFINE_WORK({chosen[1]})') + 1}"
    command = case.command.format(case.before)
    plain, faster = (median(coz_wall_ns(bench, command, line, percent) for _ in range(COZ_ROUNDS))
                     for percent in (0, 100 - 100 // int(chosen[2])))
    return faster / plain if plain and faster else None


def judge(bench: Bench, case: Case, with_coz: bool) -> bool:
    answers, reruns = [], []
    for _ in range(ROUNDS):
        bench.record("run.data", case.command.format(case.before))
        answers.append(bench.ask("whatif", "-i", "run.data", *case.options.split()))
        reruns.append(bench.time(case.command.format(case.after)))
    wall, predicted = (median(it[key] for it in answers) for key in ("wall_ns", "predicted_ns"))
    real = median(reruns)
    errors = [100 * (it["predicted_ns"] - real) / real for it in answers]
    replay = max(abs(100 * (it["replayed_ns"] - it["wall_ns"]) / it["wall_ns"]) for it in answers)
    ratio = coz_ratio(bench, case) if with_coz else None
    print_row(case.name, f"{wall / 1e6:.0f}", f"{real / 1e6:.0f}", f"{predicted / 1e6:.0f}",
              f"{median(errors):+.1f}% ({min(errors):+.1f} to {max(errors):+.1f})",
              f"{replay:.1f}%", f"{100 * (ratio * wall - real) / real:+.1f}%" if ratio else "")
    return bool(abs(median(errors)) <= case.bound)


def judge_all(bench: Bench, pattern: str, with_coz: bool) -> list[str]:
    """Returns the names of those that fail."""
    (bench.directory / "Makefile").write_text(MAKEFILE.format(shapes=bench.shell_line("shapes")))
    print_head("program and change", "recorded, ms", "rerun", "predicted", "error",
               "replay's error", "Coz's error")
    return [it.name for it in CASES if pattern in it.name and not judge(bench, it, with_coz)]
