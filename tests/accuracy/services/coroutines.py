# SPDX-License-Identifier: GPL-2.0-only
"""usage: coroutines.py PORT. An asyncio service."""

import asyncio
import contextlib
import sys
from time import time_ns

from planted import NS_PER_MS, REPLY, first_step, log_turn, log_work, parse_request, request_for

semaphore = asyncio.Semaphore(1)


async def run(steps: str, key: str) -> None:
    name, number, rest = first_step(steps)
    start = time_ns()
    if name == "sleep":
        await asyncio.sleep(number / 1000)
        log_work(key, name, start, number)
        await run(rest, key)
    elif name == "cpu":
        end = start + number * NS_PER_MS
        while time_ns() < end:
            pass
        log_work(key, name, start, number)
        log_turn(key, "loop", "queue", 1, 0, start, end)
        await run(rest, key)
    elif name == "semaphore":
        async with semaphore:
            got = time_ns()
            await run(rest, key)
            log_turn(key, name, "queue", 1, start, got, time_ns())
    elif name == "call":
        reader, writer = await asyncio.open_connection("127.0.0.1", number)
        writer.write(request_for(rest, key))
        await reader.readuntil(b"\r\n\r\n")
        writer.close()


async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with contextlib.suppress(asyncio.IncompleteReadError, ConnectionError):
        while True:
            await run(*parse_request(await reader.readuntil(b"\r\n\r\n")))
            writer.write(REPLY)
    writer.close()


async def main() -> None:
    server = await asyncio.start_server(serve, "127.0.0.1", int(sys.argv[1]))
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main())
