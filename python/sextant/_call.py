"""Runs one query, in a way that suits Ctrl-C, threads, fork and exit."""

from __future__ import annotations

import atexit
import json
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from ctypes import c_char_p
from typing import Any, NoReturn

from ._errors import Error, UsageError
from ._library import library, take_text

# How long a stopped query may take to tidy up. One that hangs in the kernel is left behind.
_PATIENCE_S = 2.0

_running: set[Call] = set()
# Held to start a query, and throughout a fork.
_gate = threading.Lock()


class Call:
    """A query in the library, which then holds its answer."""

    handle = 0

    def __init__(
        self, command: str, inputs: Sequence[bytes], options: Sequence[tuple[str, bytes]], with_page: bool
    ) -> None:
        words = [command.encode(), *inputs]
        for name, value in options:
            words += [name.encode(), value]
        if any(b"\0" in word for word in words):
            raise UsageError("an argument holds a null character")
        self.handle = library.sextant_call_new((c_char_p * (len(words) + 1))(*words), len(inputs), with_page)
        if not self.handle:
            raise MemoryError
        self._outcome: Future[str] = Future()

    # The default keeps the function within reach while the interpreter shuts down.
    def __del__(self, free: Callable[[int], None] = library.sextant_call_free) -> None:
        free(self.handle)

    def __reduce__(self) -> NoReturn:
        raise TypeError("a sextant.Table cannot be pickled; pass on its to_dicts() or to_pandas()")

    def run(self) -> dict[str, Any]:
        """Returns the messages, and the table's columns if there is one."""
        # Python handles signals only on its main thread and outside C, so another thread does the work.
        worker = threading.Thread(target=self._work, name="sextant", daemon=True)
        try:
            with _gate:
                worker.start()
                _running.add(self)
            # A wait with no end would miss a signal that comes just before it, or to another thread.
            while not self._outcome.done():
                self.wait(0.1)
            outcome: dict[str, Any] = json.loads(self._outcome.result())
        except BaseException:
            self.stop()
            raise
        finally:
            _running.discard(self)
        if "usage_error" in outcome:
            raise UsageError(outcome["usage_error"])
        if "error" in outcome:
            # Often the damage is why nothing could be read.
            raise Error("\n".join([outcome["error"], *outcome["damage"]]))
        return outcome

    def stop(self) -> None:
        library.sextant_call_stop(self.handle)
        self.wait(_PATIENCE_S)

    def wait(self, seconds: float | None = None) -> None:
        wait([self._outcome], seconds)

    def text(self) -> str:
        return take_text(library.sextant_call_text(self.handle, False))

    def page(self) -> str:
        return take_text(library.sextant_call_text(self.handle, True))

    def _work(self) -> None:
        try:
            self._outcome.set_result(take_text(library.sextant_call_run(self.handle)))
        except MemoryError as error:
            self._outcome.set_exception(error)


def _before_fork() -> None:
    # A child would inherit the locks that another thread's query holds, and nobody would release them.
    _gate.acquire()
    for call in _running.copy():
        call.wait()


def _after_fork_in_child() -> None:
    _running.clear()
    _gate.release()


@atexit.register
def _stop_all() -> None:
    # Those of daemon threads, which would go on while the library's own data is destroyed.
    for call in _running.copy():
        call.stop()


os.register_at_fork(before=_before_fork, after_in_parent=_gate.release, after_in_child=_after_fork_in_child)
