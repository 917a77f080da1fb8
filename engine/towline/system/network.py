"""The machine's addresses, and sockets that keep to one interface."""

import ipaddress
import socket
import sys
from collections.abc import Collection


def addresses(interface: str = "") -> frozenset[str]:
    """Those that could reach another machine now, of one interface or of all. It blocks."""
    import psutil

    up = {name for name, stats in psutil.net_if_stats().items() if stats.isup and interface in ("", name)}
    found = (
        ipaddress.ip_address(entry.address)
        for name, entries in psutil.net_if_addrs().items()
        for entry in entries
        if name in up and entry.family in (socket.AF_INET, socket.AF_INET6)
    )
    return frozenset(str(address) for address in found if not (address.is_loopback or address.is_link_local))


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def confine(sock: socket.socket, interface: str, own_addresses: Collection[str]) -> None:
    """Make the socket fail rather than send by another interface."""
    ipv6 = sock.family == socket.AF_INET6
    if sys.platform == "linux":
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, interface.encode())
    elif sys.platform == "darwin":
        ip_bound_if, ipv6_bound_if = (socket.IPPROTO_IP, 25), (socket.IPPROTO_IPV6, 125)
        sock.setsockopt(*(ipv6_bound_if if ipv6 else ip_bound_if), socket.if_nametoindex(interface))
    else:
        # Windows sends only by the interface that owns the source address.
        usable = [address for address in own_addresses if (":" in address) == ipv6]
        if not usable:
            raise OSError(f"{interface} has no address of this family")
        sock.bind((min(usable), 0))
