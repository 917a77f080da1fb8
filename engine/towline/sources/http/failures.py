"""Turns what went wrong on the network into typed errors that quote no URL."""

import ssl
import time
from http import HTTPStatus

import aiohttp

from towline.errors import DownloadError, ErrorKind
from towline.links import host_of
from towline.sources.failures import broken_off, certificate_refused, handshake_failed, unreachable, unresolved
from towline.sources.http.fields import retry_after
from towline.sources.http.head import Head, MalformedResponse
from towline.sources.http.wire import BodyCutShort

NETWORK_ERRORS = (aiohttp.ClientError, OSError, MalformedResponse, BodyCutShort)

_STATUS_KINDS = {
    400: ErrorKind.FORBIDDEN,  # As S3 answers once the token that signed a link has expired.
    401: ErrorKind.FORBIDDEN,
    403: ErrorKind.FORBIDDEN,
    404: ErrorKind.NOT_FOUND,
    407: ErrorKind.BAD_CREDENTIALS,
    408: ErrorKind.TIMEOUT,
    410: ErrorKind.FORBIDDEN,
    416: ErrorKind.RANGE_NOT_SATISFIED,
    429: ErrorKind.RATE_LIMITED,
    451: ErrorKind.FORBIDDEN,
    509: ErrorKind.RATE_LIMITED,
    511: ErrorKind.NO_CONNECTION,  # A captive portal.
}


def status_error(head: Head, url: str, *, redirected: bool) -> DownloadError:
    odd = ErrorKind.FORBIDDEN if redirected else ErrorKind.UNKNOWN
    kind = _STATUS_KINDS.get(head.status, ErrorKind.SERVER_ERROR if head.status >= 500 else odd)
    who = "The proxy" if head.status == 407 else host_of(url)
    hint = ": it wants a login" if head.status in (401, 407) else ""
    message = f"{who} answered {_status_text(head.status)}{hint}."
    return DownloadError(kind, message, status=head.status, retry_after=retry_after(head, time.time()))


def _status_text(status: int) -> str:
    try:
        return f"{status} {HTTPStatus(status).phrase}"
    except ValueError:
        return f"with status {status}"


def network_error(error: BaseException, url: str, *, proxied: bool = False) -> DownloadError:
    host = host_of(url)
    peer = "the proxy" if proxied else host
    match error:
        case aiohttp.ClientConnectorCertificateError(certificate_error=cause):
            return certificate_refused(host, cause)
        case aiohttp.ClientConnectorSSLError(os_error=ssl.SSLError() as cause):
            return handshake_failed(host, cause)
        case aiohttp.ClientConnectorDNSError():
            return unresolved(peer)
        case aiohttp.ClientConnectorError(os_error=ConnectionResetError() | ssl.SSLError()):
            return broken_off(host)
        case aiohttp.ConnectionTimeoutError():
            return unreachable(peer, error)
        case aiohttp.ClientConnectorError(os_error=cause):
            return unreachable(peer, cause)
        case aiohttp.ClientHttpProxyError(status=status):
            kind = ErrorKind.BAD_CREDENTIALS if status < 500 else ErrorKind.NO_CONNECTION
            return DownloadError(kind, f"The proxy answered {_status_text(status)} when asked for {host}.")
        case MalformedResponse():
            return DownloadError(ErrorKind.UNKNOWN, f"The answer from {host} cannot be read: {error}.")
        case TimeoutError():
            return DownloadError(ErrorKind.TIMEOUT, f"The connection to {host} timed out.")
        case _:
            return broken_off(host)
