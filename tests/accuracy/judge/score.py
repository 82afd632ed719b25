# SPDX-License-Identifier: GPL-2.0-only
"""A path against what was planted. Documentation/accuracy.md has the results.

The request is found in `wakeline requests --json` by its client's port and its time. Each
planted nanosecond then gets one verdict, by the path's segment at that time:

right    It names the true process, and the thread where the log has it. It is timer for a sleep,
         running for computing, or runnable for either. It is queued just when the request was
         waiting its turn; behind a lock or in BLPOP, it may be either. Behind a pool, any busy
         member is the true one. For gil and gc it gives that reason, or is runnable in that
         process, since a thread meets neither until it has a CPU.
unknown  It is unknown, or blocked in one of the recorded servers.
wrong    It is anything else, or is missing.

A case fails, and the exit status is 1, if:

- over 2% of its planted time is wrong;
- under 90% is right, unless it waits on an in-memory queue of a single-threaded runtime, or is
  a Go case recorded with --no-goroutines;
- the median request's length is over 5% from what its client measured, from connecting or
  sending to the reply;
- a request is not listed;
- a path advises recording another process. All that a request waited for is recorded, so only a
  client that had connected and not yet sent may be named;
- the round trips of the N+1 case are miscounted;
- it is about waiting, and under 15% of its planted time was waiting.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from .truth import Planted

Json = dict[str, Any]

# Work of any other kind is named after the reason that it must have.
TRUE_STATE = {"sleep": "timer", "cpu": "running"}
TRUE_QUEUED = {None: (False,), "queue": (True,), "lock": (False, True)}


@dataclass(frozen=True)
class Piece:
    ns: int
    verdict: str  # right, unknown or wrong
    planted: Planted
    segment: Json | None  # None where the path has nothing


def verdict(planted: Planted, segment: Json, recorded: Collection[int]) -> str:
    state = segment["state"]
    if state == "unknown" or (state == "blocked" and segment["pid"] in recorded):
        return "unknown"
    party = any(segment["pid"] == work.pid and work.tid in (0, segment["tid"])
                and (state in (TRUE_STATE.get(work.kind), "runnable")
                     or segment.get("reason") == work.kind) for work in planted.works)
    return "right" if party and segment["queued"] in TRUE_QUEUED[planted.waiting] else "wrong"


def pieces(spans: list[Planted], segments: list[Json], origin: int,
           recorded: Collection[int]) -> Iterator[Piece]:
    """Give each planted nanosecond one verdict. The segments count from `origin`."""
    for planted in spans:
        done, end = planted.start - origin, planted.end - origin
        for segment in segments:
            left, right = max(done, segment["start_ns"]), min(end, segment["end_ns"])
            if left >= right:
                continue
            if done < left:
                yield Piece(left - done, "wrong", planted, None)
            yield Piece(right - left, verdict(planted, segment, recorded), planted, segment)
            done = right
        if done < end:
            yield Piece(end - done, "wrong", planted, None)


def take_request(listed: list[Json], port: int, start: int, end: int) -> Json | None:
    """Remove and return the request from that port that fits a span best.

    Pipelined requests overlap, but each is answered as its own work ends.
    """
    fitting = [request for request in listed
               if (request["peer"] or "").endswith(f":{port}")
               and request["start_ns"] < end and start < request["end_ns"]]
    if not fitting:
        return None
    best = min(fitting, key=lambda request: abs(int(request["end_ns"]) - end))
    listed.remove(best)
    return best


def advised_pids(text: str) -> set[int]:
    without_commands = re.sub(r"(?m)^ +\$ .*", "", text)
    return {int(pid) for pids in re.findall(r"(?:-p|--pid)[ =](\d+(?:,\d+)*)", without_commands)
            for pid in pids.split(",")}
