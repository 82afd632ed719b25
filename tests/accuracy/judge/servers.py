# SPDX-License-Identifier: GPL-2.0-only
"""Starts the servers that the cases name."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from .processes import TIMEOUT_S, Failure, Stage, output_of

SOURCES = Path(__file__).resolve().parent.parent / "services"
REDIS_KEYS = 500_000


@dataclass(frozen=True)
class Server:
    pid: int
    port: int


def with_ports(text: str, servers: dict[str, Server]) -> str:
    """Replace each {name} with that server's port."""
    return text.format(**{name: server.port for name, server in servers.items()})


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def psql(port: int) -> list[str]:
    return ["psql", "-XqAt", "-v", "ON_ERROR_STOP=1", database(port)]


def database(port: int) -> str:
    return f"host=127.0.0.1 port={port} user=postgres sslmode=disable gssencmode=disable"


def launch_postgres(stage: Stage, port: int) -> "subprocess.Popen[str]":
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    data = stage.directory / "database"
    data.mkdir()
    stage.callback(shutil.rmtree, data)
    # It refuses to run as root.
    user = "postgres" if os.geteuid() == 0 else None
    if user:
        shutil.chown(data, user)
    output_of(programs / "initdb", "--no-sync", "--no-locale", "-A", "trust", "-U", "postgres",
              data, user=user, cwd=data)
    return stage.start(programs / "postgres", "-D", data, "-h", "127.0.0.1", "-p", port, "-k", "",
                       "-F", "--autovacuum=off", "--log_error_verbosity=terse",
                       "--log_min_error_statement=panic", user=user, stop=signal.SIGINT)


def launch_nginx(stage: Stage, port: int, upstream: str) -> "subprocess.Popen[str]":
    config = (SOURCES / "nginx.conf").read_text()
    config = config.replace("@PORT@", str(port)).replace("@UPSTREAM@", upstream)
    (stage.directory / "nginx.conf").write_text(config)
    return stage.start("nginx", "-p", stage.directory, "-e", "stderr", "-c", "nginx.conf")


def launch(stage: Stage, port: int, name: str, *arguments: str) -> "subprocess.Popen[str]":
    if name == "postgres":
        return launch_postgres(stage, port)
    if name == "nginx":
        return launch_nginx(stage, port, *arguments)
    commands: dict[str, list[object]] = {
        "java": ["java", "-Xmx128m", "-XX:-UsePerfData", "-cp", stage.programs, "Pools"],
        "node": ["env", "UV_THREADPOOL_SIZE=1", "node", SOURCES / "loop.cjs"],
        "python": [sys.executable, "-B", SOURCES / "blocking.py"],
        "asyncio": [sys.executable, "-B", SOURCES / "coroutines.py"],
        "redis": ["redis-server", "--bind", "127.0.0.1", "--save", "",
                  "--enable-debug-command", "local", "--port"],
    }
    if name in commands:
        return stage.start(*commands[name], port, *arguments)
    # A copy, so that the probes in a Go program touch no other run's.
    return stage.start(shutil.copy(stage.programs / name, stage.directory / f"{name}-{port}"),
                       port, *arguments)


def is_ready(name: str, port: int) -> bool:
    if name == "postgres":
        return subprocess.run(["pg_isready", "-q", "-d", database(port)]).returncode == 0
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def start_server(stage: Stage, name: str, *arguments: str) -> Server:
    port = free_port()
    process = launch(stage, port, name, *arguments)
    deadline = time.monotonic() + TIMEOUT_S
    while not is_ready(name, port):
        if process.poll() is not None or time.monotonic() > deadline:
            raise Failure(f"{name} did not start")
        time.sleep(0.02)
    if name == "postgres":
        output_of(*psql(port), "-f", SOURCES / "schema.sql")
    elif name == "redis":
        output_of("redis-cli", "-p", port, "DEBUG", "POPULATE", REDIS_KEYS)
    return Server(process.pid, port)
