# SPDX-License-Identifier: GPL-2.0-only
"""The limits that a case must meet, its row in the table, and the story of its worst requests."""

import statistics
from collections import Counter
from pathlib import Path

from .cases import Case
from .score import Json, Piece
from .trial import Judged
from .truth import Planted

MOST_WRONG = 0.02
LEAST_RIGHT = 0.90
MOST_CLOCK_ERROR = 0.05
WORST_REQUESTS = 3
LINES_A_REQUEST = 5
VERDICTS = ("right", "unknown", "wrong")

HEADING = f"{'case':<31} requests   right unknown   wrong  clock error"


def share(results: list[Judged], verdict: str) -> float:
    return sum(r.ns(verdict) for r in results) / sum(r.ns(*VERDICTS) for r in results)


def clock_error(results: list[Judged]) -> float:
    return statistics.median(result.clock_error() for result in results)


def shortfalls(case: Case, results: list[Judged]) -> list[str]:
    limits = {
        "wrong": share(results, "wrong") > MOST_WRONG,
        "right": share(results, "right") < LEAST_RIGHT and not case.may_be_unknown,
        "clock": clock_error(results) > MOST_CLOCK_ERROR,
    }
    faults = Counter(fault for result in results for fault in result.faults)
    faults.update("not listed" for result in results if not result.listed)
    return [name for name, missed in limits.items() if missed] + [
        f"{fault} ({count})" for fault, count in faults.items()]


def row(case: Case, results: list[Judged]) -> str:
    name = case.name + (" *" if case.may_be_unknown else "")
    shares = "".join(f"{share(results, verdict):8.1%}" for verdict in VERDICTS)
    missed = ", ".join(shortfalls(case, results))
    return (f"{name:<31} {len(results):8}{shares} {clock_error(results):12.1%}"
            + (f"  FAILS: {missed}" if missed else ""))


def expected(planted: Planted) -> str:
    parties = sorted({f"{work.kind} in {work.pid}/{work.tid or 'any'}" for work in planted.works})
    waiting = {None: "its own", "queue": "queued", "lock": "for a holder"}[planted.waiting]
    return f"{' or '.join(parties)}, {waiting}"


def given(segment: Json | None) -> str:
    if not segment:
        return "nothing"
    words = [f"{segment['state']} in {segment['comm']} {segment['pid']}/{segment['tid']}"]
    words += [f"{name} {segment[name]}" for name in ("reason", "link") if segment.get(name)]
    return ", ".join(words + [name for name in ("queued", "inferred") if segment.get(name)])


def differences(pieces: list[Piece]) -> list[str]:
    totals: Counter[str] = Counter()
    for piece in pieces:
        if piece.verdict != "right":
            totals[f"{piece.verdict:7} expected {expected(piece.planted)}; "
                   f"given {given(piece.segment)}"] += piece.ns
    return [f"{ns / 1e6:7.2f} ms {text}" for text, ns in totals.most_common(LINES_A_REQUEST)]


def worst(results: list[Judged], trace: Path) -> list[str]:
    lines = []
    flawed = [r for r in results if r.faults or r.ns("wrong", "unknown") > r.ns("right") / 100
              or r.clock_error() > MOST_CLOCK_ERROR]
    flawed.sort(key=lambda r: (r.ns("wrong"), r.faults, r.ns("unknown")), reverse=True)
    for result in flawed[:WORST_REQUESTS]:
        sent, listed = result.sent, result.listed
        about = f"{sent.key} from port {sent.port}, {sent.ns / 1e6:.1f} ms for its client"
        if listed:
            lines.append(f"    wakeline path -i {trace} --request {listed['id']} --segments")
            about += f", {(listed['end_ns'] - listed['start_ns']) / 1e6:.1f} ms as listed"
        else:
            lines.append(f"    wakeline requests -i {trace}")
            about += ", not listed"
        lines += [f"      {line}"
                  for line in ["; ".join([about, *result.faults]), *differences(result.pieces)]]
    return lines
