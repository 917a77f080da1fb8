"""The daemon's endpoint on Windows: a named pipe that only its user can open. Standard library only."""

import sys

if sys.platform == "win32":
    import _winapi
    import contextlib
    import ctypes
    import os
    from ctypes import wintypes
    from multiprocessing.connection import Client

    _ADDRESS_FILE = "daemon.pipe"
    _REJECT_REMOTE_CLIENTS = 8
    # Full access for the pipe's owner, and none for anybody else.
    _OWNER_ONLY = "D:P(A;;GA;;;OW)"

    class PipeClient:
        """The few methods of a socket that clients use. Reads and writes may overlap."""

        def __init__(self, state: str) -> None:
            with open(os.path.join(state, _ADDRESS_FILE)) as file:
                self._pipe = Client(file.read(), "AF_PIPE")
            self._unread = b""

        def recv(self, size: int) -> bytes:
            with contextlib.suppress(EOFError):
                self._unread = self._unread or self._pipe.recv_bytes()
            data, self._unread = self._unread[:size], self._unread[size:]
            return data

        def sendall(self, data: bytes) -> None:
            self._pipe.send_bytes(data)

        def close(self) -> None:
            self._pipe.close()

    class _SecurityAttributes(ctypes.Structure):
        _fields_ = (("length", wintypes.DWORD), ("descriptor", wintypes.LPVOID), ("inherit", wintypes.BOOL))

    def new_address() -> str:
        """Random, so that no other user can take the name first."""
        return rf"\\.\pipe\towline-{os.urandom(16).hex()}"

    def publish_address(state: str, address: str) -> None:
        draft = os.path.join(state, f"{_ADDRESS_FILE}.new")
        with open(draft, "w") as file:
            file.write(address)
        os.replace(draft, os.path.join(state, _ADDRESS_FILE))

    def restrict_new_pipes() -> None:
        """asyncio makes its pipes with the default access list, and has no way to pass another."""
        attributes = _SecurityAttributes(ctypes.sizeof(_SecurityAttributes), None, False)
        descriptor = wintypes.LPVOID()
        convert = ctypes.windll.advapi32.ConvertStringSecurityDescriptorToSecurityDescriptorW
        if not convert(_OWNER_ONLY, 1, ctypes.byref(descriptor), None):
            raise ctypes.WinError()
        attributes.descriptor = descriptor
        create = _winapi.CreateNamedPipe

        def create_restricted(name: str, open_mode: int, pipe_mode: int, *rest: int) -> int:
            instances, out_size, in_size, timeout, _ = rest
            mode, security = pipe_mode | _REJECT_REMOTE_CLIENTS, ctypes.addressof(attributes)
            return create(name, open_mode, mode, instances, out_size, in_size, timeout, security)

        _winapi.CreateNamedPipe = create_restricted
