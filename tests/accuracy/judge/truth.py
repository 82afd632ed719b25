# SPDX-License-Identifier: GPL-2.0-only
"""From the services' logs to what a request's path must say.

    thread 11   |--- sleeps for a ---|--- sleeps for b ---|-- computes for r --|
    request r            sent ....... waits for its turn ..|

The log has three pieces of *work* and three *turns* at one resource. From when r was sent
until its turn came, the work of those who held the resource is planted as queued; then its
own is. The gaps between pieces of work are nobody's in the log, and are not judged.

A request's URL lists the steps that the service takes for it. /lock/call:8001/sleep:25 takes a
mutex, and with it held asks port 8001 to sleep for 25 ms. The request's key goes along as ?id=.
The services log these lines, with times from CLOCK_REALTIME:

    work KEY PID TID sleep|cpu START END
        This thread slept or computed for that request. In Go, TID is 0.
    work KEY PID TID gil|gc START END
        The request was held up by this holder of the GIL, or by a collection.
    turn KEY RESOURCE queue|lock SLOTS ASKED GOT RELEASED
        The request waited for a lock, a worker, a connection or an event loop, and then had it.

A server cannot see a request wait in its socket, so such a wait counts from when the client was
seen to have sent it. For redis, the judge writes the lines from the server's TIME.
"""

import itertools
import re
from collections import defaultdict
from dataclasses import dataclass, replace

# A program reads its clock a little before it sleeps, and the trace's clock is only tied to it.
EDGE_NS = 200_000

WORK = re.compile(r"\bwork (\S+) (\d+) (\d+) (sleep|cpu|gc|gil) (\d+) (\d+)")
TURN = re.compile(r"\bturn (\S+) (\S+) (queue|lock) (\d+) (\d+) (\d+) (\d+)")


@dataclass(frozen=True)
class Work:
    key: str
    pid: int
    tid: int  # 0 where the program cannot know it
    kind: str
    start: int
    end: int


@dataclass(frozen=True)
class Turn:
    key: str
    resource: str
    kind: str
    slots: int
    asked: int  # 0 for "when the request arrived"
    got: int
    released: int


@dataclass(frozen=True)
class Planted:
    """A span that belongs to one of these pieces of work: several, if a pool was busy."""

    start: int
    end: int
    works: tuple[Work, ...]
    waiting: str | None = None  # the kind of turn that the request was waiting for


def clip(work: Work, start: int, end: int) -> Work:
    return replace(work, start=max(work.start, start), end=min(work.end, end))


class Truth:
    def __init__(self, log: str) -> None:
        self.works: dict[str, list[Work]] = defaultdict(list)
        for key, pid, tid, kind, start, end in WORK.findall(log):
            self.works[key].append(
                Work(key, int(pid), int(tid), kind, int(start) + EDGE_NS, int(end) - EDGE_NS))
        self.turns = [Turn(key, resource, kind, *map(int, numbers))
                      for key, resource, kind, *numbers in TURN.findall(log)]

    def planted(self, key: str, sent: int) -> list[Planted]:
        """In time order. The request had left its client by `sent`."""
        spans = [Planted(work.start, work.end, (work,)) for work in self.works[key]]
        for turn in self.turns:
            if turn.key == key:
                spans += self._wait(turn, turn.asked or sent)
        return sorted((span for span in spans if span.start < span.end), key=lambda s: s.start)

    def _wait(self, wait: Turn, start: int) -> list[Planted]:
        ahead = [clip(work, max(start + EDGE_NS, turn.got), min(wait.got, turn.released))
                 for turn in self.turns
                 if turn.resource == wait.resource and turn.key != wait.key
                 for work in self.works[turn.key]]
        ahead = [work for work in ahead if work.start < work.end]
        spans = []
        edges = sorted({edge for work in ahead for edge in (work.start, work.end)})
        for left, right in itertools.pairwise(edges):
            works = tuple(work for work in ahead if work.start <= left and right <= work.end)
            # With one slot unaccounted for, the path could rightly be there.
            if len(works) >= wait.slots:
                spans.append(Planted(left, right, works, wait.kind))
        return spans
