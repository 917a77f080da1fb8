"""The daemon's only door: a Unix socket or a named pipe, open to its own user alone."""

import contextlib
import os
import socket
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING

from towline_host import endpoint

if TYPE_CHECKING:
    import asyncio

Handler = Callable[["asyncio.StreamReader", "asyncio.StreamWriter"], Awaitable[None]]

if sys.platform == "win32":
    from towline_host import windows_pipe

    class Listener:
        def __init__(self, state: Path) -> None:
            self._state = state

        async def open(self, handler: Handler) -> None:
            import asyncio

            loop, address = asyncio.get_running_loop(), windows_pipe.new_address()
            assert isinstance(loop, asyncio.ProactorEventLoop)
            windows_pipe.restrict_new_pipes()
            [self._server] = await loop.start_serving_pipe(
                lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader(), handler), address
            )
            windows_pipe.publish_address(str(self._state), address)

        def close(self) -> None:
            self._server.close()

else:

    class Listener:
        def __init__(self, state: Path) -> None:
            self._path = state / endpoint.SOCKET_NAME
            self._path.unlink(missing_ok=True)
            self._socket = socket.socket(socket.AF_UNIX)
            mask = os.umask(0o177)
            try:
                endpoint.at_socket_path(self._socket.bind, str(self._path))
            finally:
                os.umask(mask)
            self._socket.listen(128)

        async def open(self, handler: Handler) -> None:
            import asyncio

            self._server = await asyncio.start_unix_server(handler, sock=self._socket)

        def close(self) -> None:
            with contextlib.suppress(FileNotFoundError):
                self._path.unlink()
            self._server.close()
