"""Reaching the daemon, and starting it when there is none. The bridge uses this, so: standard library only."""

import os
import sys
import time

from towline_host import edition
from towline_host.frames import HEADER_SIZE, frame, payload_size

SOCKET_NAME = "daemon.sock"
LOG_NAME = "daemon.log"
_START_SECONDS = 20
_POLL_SECONDS = 0.004
_TAKEOVER_TRIES = 4


class Unreachable(Exception):
    pass


if sys.platform == "win32":
    from towline_host.windows_pipe import PipeClient

    Channel = PipeClient

    def _open(state: str) -> Channel:
        return Channel(state)

else:
    import socket

    Channel = socket.socket

    def _open(state: str) -> Channel:
        channel, path = socket.socket(socket.AF_UNIX), os.path.join(state, SOCKET_NAME)
        try:
            at_socket_path(channel.connect, path)
        except OSError:
            channel.close()
            raise
        return channel

    def at_socket_path(action: "Callable[[str], None]", path: str) -> None:
        """A socket's path may be only about 100 bytes long, so a longer one is reached from its folder."""
        if len(os.fsencode(path)) < 100:
            action(path)
            return
        before = os.getcwd()
        os.chdir(os.path.dirname(path))
        try:
            action(os.path.basename(path))
        finally:
            os.chdir(before)


def connect_if_running(state: str) -> Channel | None:
    try:
        return _open(state)
    except (FileNotFoundError, ConnectionRefusedError):
        return None
    except OSError as error:
        raise Unreachable(f"Cannot reach the Towline daemon in {state}: {error.strerror}.") from None


def connect(state: str) -> Channel:
    """Connect, starting a daemon if need be. An older one is replaced, unless it has something to finish first."""
    channel = _connect_or_start(state)
    # An older installation's bridge may start its own daemon again before ours is up.
    for _ in range(0 if os.environ.get("TOWLINE_KEEP_DAEMON") else _TAKEOVER_TRIES):
        if not is_outdated(state) or not _gives_way(channel):
            break
        channel.close()
        channel = _connect_or_start(state)
    return channel


def is_outdated(state: str) -> bool:
    return edition.supersedes(edition.current(), edition.of_daemon(state))


def receive(channel: Channel) -> bytes:
    """One frame's payload. Raises EOFError once the daemon is gone."""
    return _read(channel, payload_size(_read(channel, HEADER_SIZE)))


def _read(channel: Channel, size: int) -> bytes:
    data = b""
    while len(data) < size:
        try:
            more = channel.recv(size - len(data))
        except OSError:
            more = b""
        if not more:
            raise EOFError
        data += more
    return data


def _gives_way(channel: Channel) -> bool:
    """Ask the daemon to exit. It closes the channel when everything is saved."""
    import json

    try:
        channel.sendall(frame(b'{"id": 0, "op": "give_way"}'))
        while "error" not in json.loads(receive(channel)):
            pass
    except (OSError, EOFError):
        return True
    return False


def _connect_or_start(state: str) -> Channel:
    deadline, daemon = time.monotonic() + _START_SECONDS, None
    while (channel := connect_if_running(state)) is None:
        # One that exits with 0 found a twin, which is starting or just leaving.
        if daemon is None or daemon.poll() == 0:
            daemon = _spawn(state)
        if daemon.returncode or time.monotonic() > deadline:
            raise Unreachable(f"The Towline daemon did not start. See {os.path.join(state, LOG_NAME)}.")
        time.sleep(_POLL_SECONDS)
    return channel


def python_command(module: str, state: str) -> list[str]:
    # Not resolved: a virtual environment's interpreter is a link to one that lacks Towline.
    # -P: a folder named like one of our modules must not be imported in its place.
    return [os.path.abspath(sys.executable), "-P", "-m", f"towline_host.{module}", state]


def _spawn(state: str) -> "subprocess.Popen[bytes]":
    import subprocess

    try:
        os.makedirs(state, 0o700, exist_ok=True)
    except OSError as error:
        raise Unreachable(f"Cannot make the folder {state}: {error.strerror}.") from None
    if not os.access(state, os.W_OK):  # The daemon could not even log it.
        raise Unreachable(f"Cannot write to the folder {state}.")
    command, nowhere = python_command("daemon", state), subprocess.DEVNULL

    def start(flags: int) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            command,
            stdin=nowhere,
            stdout=nowhere,
            stderr=nowhere,
            cwd=state,
            start_new_session=True,
            creationflags=flags,
        )

    if sys.platform == "win32":
        detached = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
        try:
            # Firefox kills its job object on exit.
            return start(detached | subprocess.CREATE_BREAKAWAY_FROM_JOB)
        except OSError:
            return start(detached)
    return start(0)


TYPE_CHECKING = False
if TYPE_CHECKING:
    import subprocess
    from collections.abc import Callable
