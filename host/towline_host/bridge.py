"""What the browser starts: relays bytes between its stdio and the daemon, and ends when either side does.

Usage: python -m towline_host.bridge STATE_FOLDER [what the browser adds]
"""

import _thread
import os
import sys

from towline_host import endpoint
from towline_host.frames import frame

_BLOCK = 1 << 16
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy", "auto_proxy", "no_proxy", "socks_server")


def _to_browser(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def _report_proxies(channel: endpoint.Channel) -> None:
    """Only the bridge shares the browser's environment. The extension ignores the answer, as it never uses id 0."""
    if variables := {name.lower(): value for name, value in os.environ.items() if name.lower() in _PROXY_VARIABLES}:
        import json

        channel.sendall(frame(json.dumps({"id": 0, "op": "browser_environment", "variables": variables}).encode()))


def _relay_requests(channel: endpoint.Channel) -> None:
    try:
        _report_proxies(channel)
        with open(sys.stdin.fileno(), "rb", buffering=0) as requests:
            while data := requests.read(_BLOCK):
                channel.sendall(data)
        if sys.platform != "win32":
            # The daemon answers what it was sent, and then closes.
            channel.shutdown(1)
            return
    except OSError:
        pass
    os._exit(0)


def main() -> None:
    try:
        channel = endpoint.connect(sys.argv[1])
    except endpoint.Unreachable as error:
        import json

        _to_browser(frame(json.dumps({"id": None, "error": {"code": "unavailable", "message": str(error)}}).encode()))
        sys.exit(1)
    _thread.start_new_thread(_relay_requests, (channel,))
    try:
        while data := channel.recv(_BLOCK):
            _to_browser(data)
    except OSError:
        pass
    os._exit(0)


if __name__ == "__main__":
    main()
