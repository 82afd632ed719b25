# SPDX-License-Identifier: GPL-2.0-only
"""What the Python services share. ../judge/truth.py defines the steps and the log."""

import itertools
import os
import threading

NS_PER_MS = 1_000_000
REPLY = b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"

_unnamed = itertools.count()


def log_work(key: str, kind: str, start: int, ms: int) -> None:
    tid, end = threading.get_native_id(), start + ms * NS_PER_MS
    os.write(1, f"work {key} {os.getpid()} {tid} {kind} {start} {end}\n".encode())


def log_turn(key: str, resource: str, kind: str, slots: int, *times: int) -> None:
    asked, got, released = times
    line = f"turn {key} {resource}@{os.getpid()} {kind} {slots} {asked} {got} {released}\n"
    os.write(1, line.encode())


def parse_request(head: bytes) -> tuple[str, str]:
    """Return its steps and its key."""
    steps, _, key = head.split()[1].decode()[1:].partition("?id=")
    return steps, key or f"{os.getpid()}.{next(_unnamed)}"


def first_step(steps: str) -> tuple[str, int, str]:
    """Return its name, its number and the steps after it."""
    step, _, rest = steps.partition("/")
    name, _, number = step.partition(":")
    return name, int(number or 0), rest


def request_for(steps: str, key: str) -> bytes:
    return f"GET /{steps}?id={key} HTTP/1.1\r\nHost: upstream\r\n\r\n".encode()
