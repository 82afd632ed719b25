# SPDX-License-Identifier: GPL-2.0-only
"""usage: blocking.py PORT. A service with a thread for each connection."""

import contextlib
import http.client
import os
import socket
import socketserver
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from time import sleep, time_ns

import psycopg2  # type: ignore[import]

from planted import NS_PER_MS, REPLY, first_step, log_turn, log_work, parse_request

WORKERS = 2
QUERIES = 30
# Until a thread that has been woken runs, it waits for a CPU and not yet for the GIL.
WAKING_MS = 10

lock = threading.Lock()
executor = ThreadPoolExecutor(WORKERS)


def call(port: int, steps: str, key: str) -> None:
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as upstream:
        upstream.request("GET", f"/{steps}?id={key}")
        upstream.getresponse().read()


def push(port: int, steps: str, key: str) -> None:
    """Take the steps, then give the time to whoever waits in BLPOP, and to no later comer."""
    with socket.create_connection(("127.0.0.1", port)) as redis:
        start = time_ns()
        run(steps, key)
        end = time_ns()
        redis.sendall(f"RPUSH jobs {end}\r\nDEL jobs\r\n".encode())
        redis.recv(64)
    os.write(1, f"turn {key} jobs lock 1 {start} {start} {end}\n".encode())


def query(port: int, key: str) -> None:
    database = psycopg2.connect(host="127.0.0.1", port=port, user="postgres", sslmode="disable")
    database.autocommit = True
    with contextlib.closing(database), database.cursor() as cursor:
        for _ in range(QUERIES):
            cursor.execute("SELECT spin(%s, 2)", (key,))


def run_in_worker(steps: str, key: str, asked: int) -> None:
    got = time_ns()
    run(steps, key)
    log_turn(key, "executor", "queue", WORKERS, asked, got, time_ns())


def crowded(ms: int, key: str) -> None:
    """Wait for the GIL while another thread computes with it."""
    def hog() -> None:
        may_go_on.release()
        start = time_ns()
        while time_ns() < start + ms * NS_PER_MS:
            pass
        log_work(key, "gil", start + WAKING_MS * NS_PER_MS, ms - WAKING_MS)

    may_go_on = threading.Lock()
    with may_go_on:
        sys.setswitchinterval(10)
        executor.submit(hog)
        may_go_on.acquire()


def run(steps: str, key: str) -> None:
    name, number, rest = first_step(steps)
    start = time_ns()
    if name == "sleep":
        sleep(number / 1000)
        log_work(key, name, start, number)
        run(rest, key)
    elif name == "lock":
        with lock:
            got = time_ns()
            run(rest, key)
            released = time_ns()
        log_turn(key, "lock", "lock", 1, start, got, released)
    elif name == "crowded":
        crowded(number, key)
    elif name == "worker":
        executor.submit(run_in_worker, rest, key, start).result()
    elif name == "call":
        call(number, rest, key)
    elif name == "push":
        push(number, rest, key)
    elif name == "queries":
        query(number, key)


class Handler(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):
            while first_line := self.rfile.readline():
                while self.rfile.readline().strip():
                    pass
                steps, key = parse_request(first_line)
                got = time_ns()
                run(steps, key)
                # A pipelined request waits for those before it on its connection.
                log_turn(key, f"port{self.client_address[1]}", "queue", 1, 0, got, time_ns())
                self.wfile.write(REPLY)


class Server(socketserver.ThreadingTCPServer):
    request_queue_size = 128


if __name__ == "__main__":
    Server(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
