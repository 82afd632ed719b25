# SPDX-License-Identifier: GPL-2.0-only
"""The command line."""

import argparse
import sys
import tempfile
from pathlib import Path

from judge.processes import Failure

from . import predictions, regressions
from .bench import Bench

PARTS = ("regressions", "equal", "predictions")


def main() -> int:
    parser = argparse.ArgumentParser("accuracy-changes", description="Judges diff and whatif.")
    parser.add_argument("--top", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--part", choices=PARTS, action="append", help="default: all")
    parser.add_argument("--only", default="", metavar="TEXT", help="cases with this in their name")
    parser.add_argument("--coz", action="store_true", help="also ask Debian's coz-profiler")
    options = parser.parse_args()
    parts = options.part or PARTS
    failed = []
    with tempfile.TemporaryDirectory(prefix="wakeline-changes-") as directory:
        bench = Bench(options.top, Path(directory))
        if "regressions" in parts:
            failed += regressions.judge_all(bench, options.only)
        if "equal" in parts:
            failed += regressions.judge_equal_runs(bench)
        if "predictions" in parts:
            failed += predictions.judge_all(bench, options.only, options.coz)
    print("\nfailed: " + "; ".join(failed) if failed else "\nall pass")
    return bool(failed)


try:
    sys.exit(main())
except Failure as failure:
    sys.exit(str(failure))
