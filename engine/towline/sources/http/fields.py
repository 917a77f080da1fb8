"""The response headers that say which bytes these are."""

import base64
import re
from typing import NamedTuple

from towline.checksums import DIGEST_SIZES
from towline.sources.dates import http_date
from towline.sources.http.head import Head

_CONTENT_RANGE = re.compile(
    r"(?:bytes)?[\s=:]*(?:(\d{1,18})\s*-\s*(\d{1,18})|\*)\s*/\s*(\d{1,18}|\*)", re.IGNORECASE | re.ASCII
)
_DIGEST_NAMES = {"md5": "md5", "sha": "sha1", "sha-256": "sha256", "sha-512": "sha512"}
_CODINGS = {"gzip": "gzip", "x-gzip": "gzip", "deflate": "deflate", "br": "br", "zstd": "zstd"}


class ContentRange(NamedTuple):
    start: int
    end: int
    """Exclusive; equal to `start` in a 416."""
    total: int | None


def content_range(head: Head) -> ContentRange | None:
    match = _CONTENT_RANGE.fullmatch(head.headers.get("Content-Range", ""))
    if not match:
        return None
    total = None if match[3] == "*" else int(match[3])
    if match[1] is None:
        return ContentRange(0, 0, total)
    start, end = int(match[1]), int(match[2]) + 1
    return ContentRange(start, end, total) if start < end and (total is None or end <= total) else None


def retry_after(head: Head, now: float) -> float | None:
    text = head.headers.get("Retry-After", "")
    if re.fullmatch(r"[0-9]{1,12}(\.[0-9]+)?", text):
        return float(text)
    moment = http_date(text)
    # Measured on the server's own clock, which may differ from ours.
    return None if moment is None else max(0, moment - (http_date(head.headers.get("Date", "")) or now))


def codings(head: Head) -> list[str]:
    """The compressions applied, in order. Browsers ignore a label that they do not know."""
    stated = head.values("Content-Encoding") + (head.values("Transfer-Encoding") if head.chunked else [])
    return [_CODINGS[name] for value in stated if (name := value.lower()) in _CODINGS]


def whole_file_digests(head: Head, *, whole_body: bool) -> dict[str, str]:
    """Hex digests that are defined to cover the whole file as it is sent. An ETag is never one."""
    stated = head.values("Digest") + head.values("Repr-Digest")
    # Google hashes the stored object, which it unpacks for clients that did not ask for gzip.
    if head.headers.get("x-goog-stored-content-encoding", "identity") == "identity" or codings(head):
        stated += head.values("x-goog-hash")
    stated += [f"md5={value}" for value in head.values("x-ms-blob-content-md5")]
    if whole_body:
        stated += head.values("Content-Digest") + [f"md5={value}" for value in head.values("Content-MD5")]
    found: dict[str, set[str]] = {}
    for entry in stated:
        name, _, value = entry.partition(";")[0].partition("=")
        algorithm = _DIGEST_NAMES.get(name.strip().lower())
        try:
            digest = base64.b64decode(value.strip(": ").rstrip("=") + "==")
        except ValueError:
            continue
        if algorithm and len(digest) == DIGEST_SIZES[algorithm]:
            found.setdefault(algorithm, set()).add(digest.hex())
    return {algorithm: values.pop() for algorithm, values in found.items() if len(values) == 1}
