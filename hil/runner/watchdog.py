"""Interrupts an agent that does not return."""

import ctypes
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from time import perf_counter
from types import FrameType
from typing import Any


class Hang(BaseException):
    """Not an Exception, so that an agent's own `except Exception` lets it through."""


class Watchdog:
    def __init__(self, timeout: float) -> None:
        self.timeout = timeout
        # When the call into the agent began, by `perf_counter`; 0 outside one. A plain store is all it costs.
        self.since = 0.0
        self._interrupted = 0.0

    def _overdue(self) -> bool:
        since = self.since
        return since > 0 and perf_counter() - since > self.timeout

    @contextmanager
    def watching(self) -> Iterator[None]:
        caller, done = threading.get_ident(), threading.Event()
        # A signal also breaks a sleep or a wait on a lock, but only the main thread can take one.
        by_signal = threading.current_thread() is threading.main_thread() and hasattr(signal, "pthread_kill")

        def watch() -> None:
            while not done.wait(min(self.timeout / 4, 0.25)):
                if not self._overdue():
                    continue
                if by_signal:
                    signal.pthread_kill(caller, signal.SIGUSR2)
                else:
                    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(caller), ctypes.py_object(Hang))

        with ExitStack() as stack:
            if by_signal:
                stack.callback(signal.signal, signal.SIGUSR2, signal.signal(signal.SIGUSR2, self._interrupt))
            thread = threading.Thread(target=watch, name="hil watchdog", daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(done.set)
            yield

    def _interrupt(self, _signal: int, frame: FrameType | None) -> None:
        if not self._overdue():
            return
        if self._interrupted == self.since:
            # A bare `except:` swallowed the first one. Raise again from inside that handler.
            while frame is not None and not frame.f_globals.get("__name__", "").startswith("hil."):
                frame.f_trace, frame = _raise_hang, frame.f_back
            sys.settrace(lambda *_: None)
        self._interrupted = self.since
        raise Hang


def _raise_hang(_frame: FrameType, event: str, _argument: Any) -> Any:
    if event == "line":
        raise Hang
    return _raise_hang
