# SPDX-License-Identifier: GPL-2.0-only
"""https.py threads|asyncio PORT: a server whose every reply comes in two parts, 200 ms apart."""

import asyncio
import socket
import ssl
import sys
import threading
import time

HEAD = b"HTTP/1.1 200 OK\r\nContent-Length: 50000\r\n\r\n"
BODY = b"x" * 50000

context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("key.pem")
listener = socket.create_server(("127.0.0.1", int(sys.argv[2])))
listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def answer(plain: socket.socket) -> None:
    with context.wrap_socket(plain, server_side=True) as connection:
        while connection.recv(4096):
            connection.sendall(HEAD)
            time.sleep(0.2)
            connection.sendall(BODY)


async def answer_in_loop(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    while await reader.read(4096):
        writer.write(HEAD)
        await asyncio.sleep(0.2)
        writer.write(BODY)
    writer.close()


async def serve() -> None:
    server = await asyncio.start_server(answer_in_loop, sock=listener, ssl=context)
    await server.serve_forever()


print("listening", flush=True)
if sys.argv[1] == "asyncio":
    asyncio.run(serve())
while True:
    threading.Thread(target=answer, args=(listener.accept()[0],)).start()
