# SPDX-License-Identifier: GPL-2.0-only
"""The clients: those whose requests are judged, and the others beside them."""

import json
import os
import random
import re
import socket
import subprocess
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .processes import TIMEOUT_S, Dialogue, Failure, Stage, output_of
from .servers import SOURCES, Server, database, psql, with_ports

NS_PER_MS = 1_000_000
# Load ends by itself, even if the judge is killed.
LOAD_S = 120

LUA_SPIN = ("local function now() local t = redis.call('TIME') return t[1] * 1e6 + t[2] end "
            "local start = now() while now() < start + ARGV[1] * 1000 do end return start")


@dataclass(frozen=True)
class Sent:
    """A judged request, as its client saw it."""

    key: str
    port: int
    sent: int  # by this time it had left the client
    ns: int
    connector: int | None = None  # the client's pid, if its connection began with this request


@dataclass(frozen=True)
class Target:
    stage: Stage
    server: Server
    servers: dict[str, Server]

    def url(self, steps: str) -> str:
        return f"http://127.0.0.1:{self.server.port}{with_ports(steps, self.servers)}"


# Sends one request for each key, over one connection if the server keeps it open.
Client = Callable[[Target, list[str]], list[Sent]]
Load = Callable[[Target], object]


def curl(steps: str) -> Client:
    def send(target: Target, keys: list[str]) -> list[Sent]:
        process = target.stage.start(
            "curl", "-q", "-sv", "--noproxy", "*", "--max-time", TIMEOUT_S, "-w",
            "%{stderr}= %{http_code} %{local_port} %{num_connects} %{time_connect} %{time_total}\n",
            *(f"{target.url(steps)}?id={key}" for key in keys), stderr=subprocess.PIPE)
        assert process.stderr
        requests: list[Sent] = []
        for line in process.stderr:
            # It prints a request once it has sent it.
            if line.startswith("> GET"):
                sent = time.time_ns()
            elif line.startswith("= 200 "):
                port, connects, connected, total = map(float, line.split()[2:])
                requests.append(Sent(keys[len(requests)], int(port), sent,
                                     int((total - connected) * 1e9),
                                     process.pid if connects else None))
        if process.wait() or len(requests) < len(keys):
            raise Failure(f"curl got {len(requests)} of {len(keys)} replies")
        return requests
    return send


def pipeline(steps: str) -> Client:
    """Writes all its requests at once, which curl no longer can."""
    def send(target: Target, keys: list[str]) -> list[Sent]:
        heads = "".join(f"GET {steps}?id={key} HTTP/1.1\r\nHost: a\r\n\r\n" for key in keys)
        with socket.create_connection(("127.0.0.1", target.server.port), TIMEOUT_S) as server:
            start = time.time_ns()
            server.sendall(heads.encode())
            sent, replies, requests = time.time_ns(), server.makefile("rb"), []
            for key in keys:
                while replies.readline().strip():
                    pass
                requests.append(Sent(key, server.getsockname()[1], sent, time.time_ns() - start,
                                     os.getpid()))
            return requests
    return send


def wrk(steps: str, connections: int, pause_ms: int = 0) -> Load:
    def start(target: Target) -> object:
        script = ["-s", SOURCES / "pause.lua"] if pause_ms else []
        return target.stage.start("wrk", "-t1", f"-c{connections}", f"-d{LOAD_S}s", *script,
                                  target.url(steps), pause_ms)
    return start


class RedisCli(Dialogue):
    def __init__(self, target: Target) -> None:
        super().__init__(target.stage, "redis-cli", "-2", "--json", "-p", target.server.port)
        self.port = int(self.ask("CLIENT INFO").split(" addr=127.0.0.1:")[1].split()[0])

    def timed(self, key: str, command: str) -> tuple[Sent, str]:
        # Sent straight after a reply, it would always find the server free.
        time.sleep(random.uniform(0.01, 0.05))
        start = time.time_ns()
        self.say(command)
        # It has sent the command once it sleeps on its socket, the first descriptor it opened.
        syscall = Path(f"/proc/{self.process.pid}/syscall")
        while syscall.read_text().split()[1:2] != ["0x3"] and not self.has_answered():
            time.sleep(0.0005)
        sent = time.time_ns()
        reply = self.hear()
        return Sent(key, self.port, sent, time.time_ns() - start), reply


def note_redis_turn(target: Target, key: str, kind: str, start: int, end: int) -> None:
    pid = target.server.pid
    target.stage.note("work", key, pid, pid, kind, start, end)
    target.stage.note("turn", key, "redis", "queue", 1, 0, start, end)


def redis_script(ms: int) -> Client:
    def send(target: Target, keys: list[str]) -> list[Sent]:
        cli, requests = RedisCli(target), []
        for key in keys:
            request, reply = cli.timed(key, f'EVAL "{LUA_SPIN}" 0 {ms}')
            start = int(reply) * 1000
            note_redis_turn(target, key, "cpu", start, start + ms * NS_PER_MS)
            requests.append(request)
        cli.finish()
        return requests
    return send


def redis_blpop(target: Target, keys: list[str]) -> list[Sent]:
    cli, requests = RedisCli(target), []
    for key in keys:
        request, reply = cli.timed(key, f"BLPOP jobs {TIMEOUT_S}")
        pushed = json.loads(reply)[1]
        target.stage.note("turn", key, "jobs", "lock", 1, 0, pushed, pushed)
        requests.append(request)
    cli.finish()
    return requests


def redis_hog(command: str, kind: str, most_ms: int = 1000) -> Load:
    """Repeats a slow command, between two readings of the server's own clock."""
    def repeat(target: Target, cli: RedisCli, stopped: threading.Event) -> None:
        while not stopped.wait(random.uniform(0.005, 0.02)):
            for line in ("MULTI", "TIME", command, "TIME"):
                cli.ask(line)
            before, _, after = json.loads(cli.ask("EXEC"))
            start, end = (int(s) * 10**9 + int(us) * 1000 for s, us in (before, after))
            note_redis_turn(target, f"hog{start}", kind, start,
                            min(end, start + most_ms * NS_PER_MS))

    def start(target: Target) -> None:
        stopped = threading.Event()
        thread = threading.Thread(target=repeat, args=(target, RedisCli(target), stopped))
        thread.start()
        target.stage.callback(thread.join)
        target.stage.callback(stopped.set)
    return start


def redis_gets(target: Target) -> object:
    return target.stage.start("redis-cli", "-p", target.server.port, "-r", LOAD_S * 100,
                              "-i", 0.01, "GET", "key:1", stdout=subprocess.DEVNULL)


def sql(statement: str) -> Client:
    def send(target: Target, keys: list[str]) -> list[Sent]:
        script = "SELECT inet_client_port();\n\\timing on\n"
        script += "".join(statement.format(key=f"'{key}'") + ";\n" for key in keys)
        text = output_of(*psql(target.server.port), input=script, env=os.environ | {"LC_ALL": "C"})
        # The server logs when each wait began, so the time of sending is not needed.
        return [Sent(key, int(text.split()[0]), 0, int(float(ms) * NS_PER_MS))
                for key, ms in zip(keys, re.findall(r"Time: ([\d.]+) ms", text), strict=True)]
    return send


def pgbench(statement: str, connections: int, pause_ms: int) -> Load:
    def start(target: Target) -> object:
        script = target.stage.directory / f"{len(os.listdir(target.stage.directory))}.sql"
        script.write_text(f"{statement.format(key='random()::text')};\n\\sleep {pause_ms} ms\n")
        return target.stage.start("pgbench", "-n", "-c", connections, "-T", LOAD_S, "-f", script,
                                  database(target.server.port))
    return start


def elsewhere(name: str, load: Load) -> Load:
    """The same load, on a server other than the one whose requests are judged."""
    return lambda target: load(Target(target.stage, target.servers[name], target.servers))
