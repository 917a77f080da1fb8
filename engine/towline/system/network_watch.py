"""The system's notices that an address, a link or a route has changed."""

import asyncio
import contextlib
import sys
from collections.abc import Callable, Iterator

OnNotice = Callable[[bool], None]
"""Called on the loop, with whether the notice was about a route."""

if sys.platform == "win32":
    import ctypes
    from ctypes import wintypes

    _Callback = ctypes.WINFUNCTYPE(None, wintypes.LPVOID, wintypes.LPVOID, ctypes.c_int)
    _ANY_FAMILY = 0
    _PARAMETER_CHANGED = 0

    @contextlib.contextmanager
    def watching(on_notice: OnNotice) -> Iterator[None]:
        loop, helper = asyncio.get_running_loop(), ctypes.windll.iphlpapi

        def relay(route: bool) -> Callable[[int, int, int], object]:
            return lambda _context, _row, kind: loop.call_soon_threadsafe(
                on_notice, route and kind != _PARAMETER_CHANGED
            )

        # The list keeps the callbacks alive for as long as Windows may call them.
        notices = [
            (helper.NotifyUnicastIpAddressChange, _Callback(relay(False))),
            (helper.NotifyIpInterfaceChange, _Callback(relay(False))),
            (helper.NotifyRouteChange2, _Callback(relay(True))),
        ]
        with contextlib.ExitStack() as stack:
            for register, callback in notices:
                handle = wintypes.HANDLE()
                if code := register(_ANY_FAMILY, callback, None, False, ctypes.byref(handle)):
                    raise ctypes.WinError(code)
                stack.callback(helper.CancelMibChangeNotify2, handle)
            yield

else:
    import socket

    if sys.platform == "linux":
        _LINKS, _IPV4_ADDRESSES, _IPV4_ROUTES, _IPV6_ADDRESSES, _IPV6_ROUTES = 0x1, 0x10, 0x40, 0x100, 0x400
        _NEW_ROUTE, _DELETED_ROUTE = 24, 25

        def _open() -> socket.socket:
            sock = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE)
            sock.bind((0, _LINKS | _IPV4_ADDRESSES | _IPV4_ROUTES | _IPV6_ADDRESSES | _IPV6_ROUTES))
            return sock

        def _pass_on(message: bytes, on_notice: OnNotice) -> None:
            on_notice(int.from_bytes(message[4:6], sys.byteorder) in (_NEW_ROUTE, _DELETED_ROUTE))

    else:
        _ROUTE_MESSAGES, _INTERFACE_MESSAGES = (0x1, 0x2, 0x3), (0xC, 0xD, 0xE)
        _GATEWAY, _HOST = 0x2, 0x4

        def _open() -> socket.socket:
            return socket.socket(socket.AF_ROUTE, socket.SOCK_RAW)

        def _pass_on(message: bytes, on_notice: OnNotice) -> None:
            kind, flags = message[3], int.from_bytes(message[8:12], sys.byteorder)
            # Routes to single hosts come and go with every connection.
            route = kind in _ROUTE_MESSAGES and flags & (_GATEWAY | _HOST) == _GATEWAY
            if route or kind in _INTERFACE_MESSAGES:
                on_notice(route)

    @contextlib.contextmanager
    def watching(on_notice: OnNotice) -> Iterator[None]:
        def read() -> None:
            try:
                _pass_on(sock.recv(1 << 16), on_notice)
            except BlockingIOError:
                pass
            except OSError:  # Notices overflowed, and any kind may have been lost.
                on_notice(True)

        loop = asyncio.get_running_loop()
        with _open() as sock:
            sock.setblocking(False)
            loop.add_reader(sock.fileno(), read)
            try:
                yield
            finally:
                loop.remove_reader(sock.fileno())
