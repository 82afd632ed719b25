# SPDX-License-Identifier: GPL-2.0-only
"""Compares the samples of wakeline.data with those of perf.data, for tools/bench/sampling.

usage: compare_samples.py WAKELINE LABEL

perf leaves a stripped function unnamed, and picks other aliases. So its addresses are grouped by
the unwind table as readelf prints it, and each group answers to every name that nm gives it.
"""
import bisect
import functools
import json
import os
import re
import subprocess
import sys
from collections import Counter

Names = frozenset[str]


def output(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, errors="replace").stdout


@functools.cache
def functions_of(path: str) -> tuple[int, list[int], dict[int, set[str]]]:
    """From a file offset to an address; where functions start; and their names."""
    headers = output("readelf", "-lnW", path)
    code = re.search(r"LOAD +(\w+) (\w+) .* R E", headers)
    build_id = re.search(r"Build ID: (\w\w)(\w+)", headers)
    debug = f"/usr/lib/debug/.build-id/{build_id[1]}/{build_id[2]}.debug" if build_id else path
    table = output("readelf", "-wNf", path)
    names: dict[int, set[str]] = {}
    for address, name in re.findall(r"^(\w+) [TtWi] ([^@.\s]+)",
                                    output("nm", "-D", path) + output("nm", debug), re.M):
        names.setdefault(int(address, 16), set()).add(name)
    starts = sorted(int(start, 16) for start in re.findall(r"FDE .* pc=(\w+)", table))
    return int(code[2], 16) - int(code[1], 16) if code else 0, starts, names


@functools.cache
def kernel_aliases() -> dict[str, set[str]]:
    """For each name, all those of its address: memset is also __memset and __pi_memset."""
    by_address: dict[str, set[str]] = {}
    with open("/proc/kallsyms", encoding="ascii") as table:
        for address, _, name, *_ in map(str.split, table):
            if int(address, 16):
                by_address.setdefault(address, set()).add(name.split(".")[0])
    return {name: names for names in by_address.values() for name in names}


def names_at(offset: int, symbol: str, path: str) -> Names:
    if not path.startswith("/"):
        name = symbol.split(".")[0] if "kernel" in path else path
        return frozenset(kernel_aliases().get(name, [name]))
    bias, starts, names = functions_of(path)
    start = starts[bisect.bisect(starts, offset + bias) - 1] if starts else offset
    return frozenset(names.get(start, [f"{os.path.basename(path)}+{start:#x}"]))


def perf_counts() -> Counter[Names]:
    text = output("perf", "script", "--no-inline", "--max-stack", "1", "-F", "tid,ip,sym,dso")
    frames = re.findall(r"^ *\d+ *\n\s+(\w+) (.*) \((.*)\)$", text, re.M)
    return Counter(names_at(int(ip, 16), symbol, path) for ip, symbol, path in frames)


def main() -> None:
    wakeline, label = sys.argv[1:]
    lines = output(wakeline, "dump", "--json", "-e", "cpu_sample").splitlines()
    samples = [json.loads(line) for line in lines]
    ours = Counter(sample.get("kernel_frames", sample.get("frames", "")).split(" < ")[0]
                   for sample in samples)
    whole = sum(not sample.get("frames", "[truncated]").endswith("[truncated]")
                for sample in samples)
    theirs = perf_counts()
    our_top = {name for name, _ in ours.most_common(5)}
    shared = sum(bool(names & our_top) for names, _ in theirs.most_common(5))
    apart = max(abs(sum(ours[name] for name in names) / len(samples) - count / theirs.total())
                for names, count in theirs.most_common(5))
    ratio = os.path.getsize("perf.data") / os.path.getsize("wakeline.data")
    print(f"{label:12}{len(samples):8}{whole / len(samples):10.2%}{shared:9} of 5"
          f"{100 * apart:9.1f} points{'1/' + format(ratio, '.0f'):>10}")


main()
