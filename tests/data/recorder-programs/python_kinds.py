"""Spends the same CPU time in each kind of Python frame. Runs on Python 3.9 and later."""

import asyncio
import os
import sys
import threading
import time

SECONDS = float(sys.argv[1])
UNTIL_FOUND = 1.2  # The recorder may take a second to find a new thread or process.


def spin(seconds=SECONDS):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(50_000): pass  # hottest


def größe():
    spin()


def generator():
    yield spin()


class Cell:
    def __init__(self):
        spin()


async def coroutine():
    await asyncio.sleep(0)
    spin()


def in_thread():
    spin()


def in_child():
    spin()


def once_found(work):
    spin(UNTIL_FOUND)
    work()


def deep(levels):
    return deep(levels - 1) if levels else spin()


def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)


def brief_calls():
    end = time.thread_time() + SECONDS
    while time.thread_time() < end:
        fib(18)


def replaced(name):
    """The allocator gives each the addresses of the one before."""
    scope = {"spin": spin}
    exec(f"def made_{name}(): spin()\nmade_{name}()", scope)
    scope.clear()


def main():
    größe()
    list(generator())
    Cell()
    asyncio.run(coroutine())
    deep(300)
    brief_calls()
    for name in "abc":
        replaced(name)
    if os.fork() == 0:
        once_found(in_child)
        os._exit(0)
    os.wait()
    thread = threading.Thread(target=once_found, args=[in_thread])
    thread.start()
    thread.join()
    if sys.version_info >= (3, 14):
        from concurrent import interpreters

        interpreters.create().exec(
            "import time\n"
            "def in_interpreter(end):\n"
            "    while time.thread_time() < end: sum(range(50_000))\n"
            f"in_interpreter(time.thread_time() + {SECONDS})"
        )
        print("has interpreters")


main()
