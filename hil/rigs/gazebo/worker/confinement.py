"""Keeps Gazebo off the network, out of the user's files, and from outliving its caller."""

import ctypes
import fcntl
import os
import select
import signal
import socket
import struct
import sys
import uuid
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

_LIBC = ctypes.CDLL(None)
_PR_SET_PDEATHSIG = 1
_CLONE_NEWUSER, _CLONE_NEWNET = 0x10000000, 0x40000000
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1


def supervise(work: Callable[[Path], None]) -> None:
    """Run `work` in a child with a scratch folder. Both go once standard input closes, whatever state it is in.

    Gazebo swallows SIGINT and SIGTERM and may hang, so it cannot be left to end itself.
    """
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with TemporaryDirectory(prefix="hil-gazebo-") as folder:
        ended, alive = os.pipe()
        child = os.fork()
        if not child:
            try:
                _LIBC.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
                work(Path(folder))
            finally:
                os._exit(0)
        try:
            os.close(alive)
            hangups = select.poll()
            hangups.register(sys.stdin, select.POLLRDHUP)
            hangups.register(ended, select.POLLHUP)
            hangups.poll()
        finally:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            os.kill(child, signal.SIGKILL)
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status < 0:
        print(f"Gazebo was ended by {signal.Signals(-status).name}.", file=sys.stderr)


def leave_the_network() -> bool:
    """Enter a network namespace that has only loopback. Returns whether no network can be reached now."""
    user, group = os.getuid(), os.getgid()
    if _LIBC.unshare(_CLONE_NEWNET) != 0:
        # Without privilege it takes a user namespace, which some systems forbid, or leave powerless.
        if _in_a_child(lambda: _unshare_as(user, group)):
            _unshare_as(user, group)
        return len(Path("/proc/self/net/route").read_text().splitlines()) < 2
    _raise_loopback()
    return True


def _unshare_as(user: int, group: int) -> None:
    if _LIBC.unshare(_CLONE_NEWUSER | _CLONE_NEWNET) != 0:
        raise PermissionError
    for name, text in (("uid_map", f"{user} {user} 1"), ("setgroups", "deny"), ("gid_map", f"{group} {group} 1")):
        Path("/proc/self", name).write_text(text)
    _raise_loopback()


def _in_a_child(attempt: Callable[[], None]) -> bool:
    """Whether something works that could not be undone if it failed half-way."""
    child = os.fork()
    if not child:
        try:
            attempt()
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(child, 0)[1] == 0


def _raise_loopback() -> None:
    with socket.socket() as handle:
        fcntl.ioctl(handle, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))


def move_into(folder: Path) -> None:
    # Plugins are not found from a working directory that holds a `lib` symlink.
    os.chdir(folder)
    prefix = Path(sys.prefix).resolve()
    os.environ.update(
        HOME=str(folder),
        # Without it all workers make one folder in /tmp for Mesa, and the one that comes second may crash.
        XDG_RUNTIME_DIR=str(folder),
        GZ_IP="127.0.0.1",
        GZ_PARTITION=uuid.uuid4().hex,
        # Software rendering on one thread is repeatable, and the fastest for pictures as small as a LiDAR's.
        LP_NUM_THREADS="0",
        EGL_PLATFORM="surfaceless",
    )
    for name, place in (
        ("__EGL_VENDOR_LIBRARY_DIRS", "share/glvnd/egl_vendor.d"),
        ("OGRE2_RESOURCE_PATH", "lib/OGRE-Next"),
    ):
        if (prefix / place).is_dir():
            os.environ[name] = str(prefix / place)
