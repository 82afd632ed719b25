# SPDX-License-Identifier: GPL-2.0-only
"""Planted regressions, whose size the program measures itself, and runs with none."""

import shutil
from dataclasses import dataclass
from typing import Any

from judge.processes import output_of

from .bench import Bench, numbers_in, print_head, print_row

BOUND_PERCENT = 10
PAIRS = 100
MOST_FALSE_ALARMS = 5
RUNS_IN_A_FOLDER = 3
# A quota of 10 ms in 40, and a disk that takes 20 ms longer.
IN_THE_GUEST = """
record() {{ name=$1; shift; {wakeline} record -o "$OLDPWD/$name.data" -- "$@" >"$OLDPWD/$name"; }}
echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/job /run/disk
cd /run
enter='echo $$ >/sys/fs/cgroup/job/cgroup.procs; exec {regress} parse=1000000'
record quota-before sh -c "$enter"
echo 10000 40000 >/sys/fs/cgroup/job/cpu.max
record quota-after sh -c "$enter"
cat /sys/fs/cgroup/job/cpu.stat >>"$OLDPWD/quota-after"
cd "$OLDPWD"
modprobe -a dm-delay ext4
for side in before:0 after:20; do
    dmsetup create slow --noudevsync \\
        --table "0 $(blockdev --getsz /dev/vda) delay /dev/vda 0 ${{side#*:}}"
    dmsetup mknodes
    [ $side = after:20 ] || mkfs.ext4 -q -E lazy_itable_init=0 /dev/mapper/slow
    mount /dev/mapper/slow /run/disk
    cd /run/disk
    record "disk-${{side%:*}}" {regress} syncs=50
    cd "$OLDPWD"
    umount /run/disk
    dmsetup remove slow --noudevsync
done
"""


@dataclass(frozen=True)
class Case:
    name: str
    knobs: str
    phase: str  # the program's own time for what got worse
    cause: dict[str, object]  # members of the first change
    base: str = ""
    options: str = ""


CASES = [
    Case("more CPU in one function", "parse=250000", "parse_ns",
         {"function": "parse", "state": "running"}),
    Case("a little more in another", "render=120000", "render_ns", {"function": "render"}),
    Case("a new sleep", "retry=150000", "retry_ns", {"function": "retry", "state": "timer"}),
    Case("N+1 queries", "queries=2000", "query_ns", {"object": "database", "after_count": 2000}),
    Case("slower queries", "look_up=8000", "query_ns", {"comm": "database", "function": "look_up"}),
    Case("a server that stalls", "db_sleep=12000", "query_ns",
         {"comm": "database", "state": "timer"}),
    Case("one lock for all", "one_lock=1", "update_ns", {"lock": "table_lock"}),
    Case("a file lock held longer", "backup=200000", "lock_ns",
         {"comm": "backup", "reason": "file_lock"}),
    Case("more child processes", "helpers=12", "helpers_ns", {"comm": "helper"}),
    Case("a smaller pool", "pool=1", "request_ns", {"queued": True}, "pool=4", "--requests"),
    Case("more CPU in a request", "parse=3500", "request_ns", {"function": "parse"},
         "pool=4 requests=100", "--requests"),
]


def judge(name: str, first: Any, size: int, cause: dict[str, object]) -> bool:
    found = first["after_ns"] - first["before_ns"]
    error = 100 * (found - size) / size
    print_row(name, f"{first['state']}: {first['text']}", f"{size / 1e6:.1f}", f"{found / 1e6:.1f}",
              f"{error:+.1f}%")
    return (abs(error) <= BOUND_PERCENT and first["significant"] and
            all(first[key] == value for key, value in cause.items()))


def judge_on_host(bench: Bench, case: Case) -> bool:
    before = bench.record("before.data", f"exec regress {case.base}")
    after = bench.record("after.data", f"exec regress {case.base} {case.knobs}")
    answer = bench.ask("diff", *case.options.split(), "before.data", "after.data")
    return judge(case.name, answer["changes"][0], after[case.phase] - before[case.phase],
                 case.cause)


def judge_in_guest(bench: Bench) -> list[str]:
    script = IN_THE_GUEST.format(wakeline=bench.wakeline, regress=bench.shell_line("regress"))
    output_of(bench.top / "tools/vmrun", "--cpus", 1, "--disks", "--", "sh", "-ec", script,
              cwd=bench.directory)
    said = {name: numbers_in((bench.directory / name).read_text())
            for name in ("quota-after", "disk-before", "disk-after")}
    cases: list[tuple[str, str, int, dict[str, object]]] = [
        ("a CPU quota", "quota", 1000 * said["quota-after"]["throttled_usec"],
         {"reason": "throttled"}),
        ("a slower disk", "disk", said["disk-after"]["save_ns"] - said["disk-before"]["save_ns"],
         {"state": "disk"}),
    ]
    return [name for name, stem, size, cause in cases if not judge(
        name, bench.ask("diff", f"{stem}-before.data", f"{stem}-after.data")["changes"][0],
        size, cause)]


def judge_all(bench: Bench, pattern: str) -> list[str]:
    """Returns the names of those that fail."""
    print_head("planted", "the first line", "planted, ms", "found", "error")
    failed = [it.name for it in CASES if pattern in it.name and not judge_on_host(bench, it)]
    return failed + (judge_in_guest(bench) if pattern in "in the guest" else [])


def count_false_alarms(bench: Bench, command: str, options: str, runs: int, pairs: int) -> int:
    alarms = 0
    for _ in range(pairs):
        for side in ("before", "after"):
            shutil.rmtree(bench.directory / side, ignore_errors=True)
            for run in range(runs):
                bench.record(f"{side}/{run}.data", command)
        answer = bench.ask("diff", *options.split(), "before", "after")
        alarms += any(it["significant"] for it in answer["changes"])
    return alarms


def judge_equal_runs(bench: Bench) -> list[str]:
    (bench.directory / "text").write_bytes((bench.top / "build/wakeline").read_bytes()[:2 << 20])
    kinds = [
        ("the job of the cases above", "exec regress", "", 1, 30),
        ("`gzip` piped to `sha256sum`", "gzip -c text | sha256sum", "", 1, 30),
        ("100 requests to a pool", "exec regress pool=2", "--requests", 1, 20),
        (f"that pipeline, {RUNS_IN_A_FOLDER} runs a side", "gzip -c text | sha256sum", "",
         RUNS_IN_A_FOLDER, PAIRS - 80),
    ]
    total = 0
    print_head("equal runs of", "pairs", "with a significant change")
    for name, command, options, runs, pairs in kinds:
        alarms = count_false_alarms(bench, command, options, runs, pairs)
        print_row(name, pairs, alarms)
        total += alarms
    return ["equal runs"] if total > MOST_FALSE_ALARMS else []
