"""A Metalink as a list of links."""

import re

from towline.errors import InvalidInput
from towline.listing import Member
from towline_host.lists.entries import Entry, Listing

SUFFIXES = (".meta4", ".metalink")
_ROOT = re.compile(r"\W*<.{0,4096}?\bmetalink\s[^>]*\bxmlns", re.DOTALL)


def is_one(text: str, file_name: str) -> bool:
    return file_name.lower().endswith(SUFFIXES) or bool(_ROOT.match(text[:8192]))


def encode(text: str) -> bytes:
    """Pasted text is no longer in the encoding that it declares."""
    return re.sub(r"^\W*<\?xml[^>]*>", "", text).encode(errors="replace")


def parse(data: bytes, label: str) -> Listing:
    from towline import metalink

    try:
        return Listing([_entry(member) for member in metalink.parse(data)])
    except InvalidInput as error:
        raise InvalidInput(f"{label or 'the Metalink'}: {error}") from None


def _entry(member: Member) -> Entry:
    link = member.link
    return Entry(
        link.url,
        member.name,
        member.folder,
        checksum=str(member.checksum) if member.checksum else None,
        mirrors=list(link.mirrors),
        size=link.size,
        pieces=str(link.pieces) if link.pieces else None,
        other_headers={origin: dict(own) for origin, own in link.headers.items()},
    )
