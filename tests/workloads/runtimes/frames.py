# SPDX-License-Identifier: GPL-2.0-only
"""usage: frames.py MODE[,MODE]... [gated]. Python code that knows its own frames and times."""

import ctypes
import os
import sys
import threading
import time

STEP_NS = 100_000_000


def say(key, value):
    os.write(1, f"{key}={value}\n".encode())


def here():
    return sys._getframe(1).f_lineno


def burn(key, steps):
    start = time.thread_time_ns()
    while time.thread_time_ns() - start < steps * STEP_NS:
        sum(i * i for i in range(5000))
    say(key, time.thread_time_ns() - start)


class Café:
    def größe(self):
        burn("Café.größe", 9)


def 生成():
    yield burn("生成", 3)


async def coroutine():
    burn("coroutine", 6)


def in_thread():
    burn("in_thread", 6)


def in_worker():
    burn("in_worker", 6)


def shares():
    import asyncio
    if not os.fork():
        in_worker()
        os._exit(0)
    os.wait()
    thread = threading.Thread(target=in_thread)
    thread.start()
    Café().größe()
    thread.join()
    list(生成())
    asyncio.run(coroutine())


def compare(left, right):
    say("compare_line", here() + 1)
    time.sleep(0.07)
    return 0


def through_c():
    pointer = ctypes.c_void_p
    callback = ctypes.CFUNCTYPE(ctypes.c_int, pointer, pointer)(compare)
    say("through_c_line", here() + 1)
    ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), 2, 4, callback)


def descend(depth):
    return descend(depth - 1) if depth else time.sleep(0.07)


class Made:
    def __init__(self):
        time.sleep(0.02)


def sleeps():
    # Some hosts' kernels skip a switch now and then, and that sleep has no stack.
    for _ in range(3):
        through_c()
        descend(500)
    # Often enough for the interpreter to specialise the call.
    for _ in range(10):
        Made()


def reuse():
    """made_N is called by caller_(N % 7), and sleeps at line N + 2 of file_N."""
    callers = {}
    exec("".join(f"def caller_{n}(f): f()\n" for n in range(7)), callers)
    addresses = set()
    for n in range(100, 200):
        scope = {"sleep": time.sleep}
        exec(compile("\n" * n + f"def made_{n}():\n sleep(0.003)", f"file_{n}", "exec"), scope)
        addresses.add(id(scope[f"made_{n}"].__code__))
        callers[f"caller_{n % 7}"](scope.pop(f"made_{n}"))
    say("addresses", len(addresses))


def parked(pipe):
    say("parked_line", here() + 1)
    os.read(pipe, 1)


def start_sleeper():
    """Returns once the thread is in its read, which never ends."""
    pipe = os.pipe()[0]
    thread = threading.Thread(target=parked, args=[pipe], daemon=True)
    thread.start()
    while True:
        with open(f"/proc/self/task/{thread.native_id}/syscall") as file:
            if file.read().split()[1:2] == [hex(pipe)]:
                return
        time.sleep(0.01)


def asleep_ns():
    """From an arbitrary origin. The file is read with the lock held, so that no wait is missed."""
    libc, text = ctypes.PyDLL(None), ctypes.create_string_buffer(100)
    file = libc.open(b"/proc/thread-self/schedstat", os.O_RDONLY)
    libc.read(file, text, 99)
    libc.close(file)
    return time.monotonic_ns() - time.thread_time_ns() - int(text.value.split()[1])


def writes(crowded):
    """Each write gives the lock up, and never blocks. So this thread sleeps only for the lock."""
    stop = []

    def crunch():
        while not stop:
            pass

    sys.setswitchinterval(0.1)
    hog = threading.Thread(target=crunch if crowded else lambda: None)
    hog.start()
    if not crowded:
        hog.join()
    null = os.open(os.devnull, os.O_WRONLY)
    os.getpgid(0)
    start, asleep = asleep_ns(), 0
    while True:
        for _ in range(10):
            os.write(null, b"x")
        asleep = asleep_ns() - start
        if asleep > 10 * STEP_NS or not crowded:
            break
    os.getpgid(0)
    stop.append(True)
    say("asleep_ns", asleep)
    say("hog", hog.native_id)


modes = sys.argv[1].split(",")
if "waiting" in modes:
    modes.remove("waiting")
    start_sleeper()
if sys.argv[2:] == ["gated"]:
    say("ready", os.getpid())
    os.read(0, 1)
for mode in modes:
    {"shares": shares, "sleeps": sleeps, "reuse": reuse,
     "crowded": lambda: writes(True), "alone": lambda: writes(False)}[mode]()
if sys.argv[2:] == ["gated"]:
    say("done", 1)
    os.read(0, 1)
