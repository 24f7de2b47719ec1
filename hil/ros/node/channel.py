"""Messages between a node and the process that started it, over a socket that only those two hold."""

from __future__ import annotations

import json
import pickle
import select
import socket
import subprocess
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

# The newest that Python 3.8 reads.
_PROTOCOL = 5


class Channel:
    def __init__(self, descriptor: int) -> None:
        self._connection = Connection(descriptor)
        self._sending = threading.Lock()

    def fileno(self) -> int:
        return self._connection.fileno()

    def send(self, *message: Any) -> None:
        """That the other end has gone shows in `receive`."""
        with self._sending, suppress(OSError):
            self._connection.send_bytes(pickle.dumps(message, _PROTOCOL))

    def offer(self, *message: Any) -> None:
        """Drop the message rather than wait for a reader that has hung."""
        if select.select([], [self], [], 0)[1]:
            self.send(*message)

    def receive(self, timeout: float) -> tuple[Any, ...] | None:
        """None if nothing comes in time. Raises EOFError once the other end has gone."""
        if not select.select([self], [], [], max(timeout, 0))[0]:
            return None
        try:
            message: tuple[Any, ...] = pickle.loads(self._connection.recv_bytes())
        except OSError as error:
            raise EOFError from error
        return message

    def close(self) -> None:
        self._connection.close()


def command_for(python: str, role: str, settings: dict[str, Any]) -> list[str]:
    folder = Path(__file__).parent
    # In a bundle this folder is inside the archive, whose own __main__ takes the same arguments.
    return [python, str(folder if folder.is_dir() else folder.parents[2]), role, json.dumps(settings)]


def spawn(python: str, role: str, settings: dict[str, Any], **options: Any) -> tuple[subprocess.Popen[bytes], Channel]:
    """In a session of its own, so that a signal to the parent's process group leaves it to stop the robot."""
    ours, theirs = socket.socketpair()
    with theirs:
        theirs.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1 << 20)
        process = subprocess.Popen(
            [*command_for(python, role, settings), str(theirs.fileno())],
            pass_fds=[theirs.fileno()],
            stdin=subprocess.DEVNULL,
            start_new_session=True,
            **options,
        )
    return process, Channel(ours.detach())
