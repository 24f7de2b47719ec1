"""Other people's programs, which must end when hil does, even if hil is killed."""

import os
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

# A shell waits beside the program for its standard input, a pipe from hil, to close. It then ends the group.
_SCRIPT = """
exec 3<&0 </dev/null
(trap '' INT TERM; read -r _ <&3; kill -INT 0; sleep 3; kill -KILL 0) &
exec "$@" 3<&-
"""


@contextmanager
def tethered(
    command: Sequence[str], env: Mapping[str, str], log: IO[bytes], folder: Path | None = None
) -> Iterator[subprocess.Popen[bytes]]:
    options = {"stdout": log, "stderr": log, "stdin": subprocess.PIPE}
    with subprocess.Popen(
        ["sh", "-c", _SCRIPT, "sh", *command], env=env, cwd=folder, start_new_session=True, **options
    ) as process:  # type: ignore[call-overload]
        try:
            yield process
        finally:
            # roslaunch needs the SIGINT and some time, since it keeps its nodes in groups of their own.
            with suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.killpg(process.pid, signal.SIGINT)
                process.wait(20)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
