"""Lists one folder: by MLSD, or where the server lacks it by LIST, in the form of Unix or of Windows."""

import re
from typing import cast

import aioftp

from towline.errors import DownloadError, ErrorKind
from towline.sources.ftp.answers import Answer
from towline.sources.ftp.session import FtpSession, argument
from towline.sources.tree import Entry, too_many
from towline.units import KIB, MIB

MAX_LISTING_BYTES = 32 * MIB
# aioftp strips a line of what is white space in Latin-1, and the last byte of "à" in UTF-8 is.
_GUARD = b"x"
_UNIX_MODE = re.compile(rb"^([-dlbcps])[-rwxsStTlL]{9}\S?")
_IIS_DATE = re.compile(rb"^(\d\d)-(\d\d)-(?:\d\d)?(\d\d) +(\d\d:\d\d) ?([AP]M)")
FILE, FOLDER, LINK = "file", "dir", "link"


async def enter(session: FtpSession, path: bytes) -> None:
    if not (answer := await session.enter(path)).ok:
        raise session.refusal(answer)


async def unique_here(session: FtpSession) -> str | None:
    answer = await session.ask("MLST")
    found = re.search(r"(?i)\bunique=([^;]+);", answer.text)
    return found[1] if answer.ok and found else None


async def read(session: FtpSession, path: bytes) -> list[Entry]:
    # From inside it, since LIST takes its argument for options or a pattern.
    await enter(session, path)
    entries, links = [], []
    for kind, name, unique in await _rows(session):
        if kind == LINK:
            links.append(name)
        elif kind in (FILE, FOLDER):
            entries.append(Entry(name, kind == FOLDER, unique))
    return entries + [Entry(name, False) for name in links if await _leads_to_file(session, path, name)]


async def _leads_to_file(session: FtpSession, folder: bytes, name: bytes) -> bool:
    path = folder.removesuffix(b"/") + b"/" + name if folder else name
    if (await session.enter(path)).ok:
        return False
    size = await session.ask(f"SIZE {argument(path)}")
    return size.ok or size.unknown_command


async def _rows(session: FtpSession) -> list[tuple[str, bytes, str | None]]:
    if session.habits.knows_mlsd:
        lines, answer = await _lines(session, "MLSD")
        if not answer.unknown_command:
            return [parse_facts(session.control, line) for line in _checked(session, lines, answer)]
        session.habits.knows_mlsd = False
    # Hidden files need the option, which some servers take for a name.
    lines, answer = await _lines(session, "LIST -a")
    if not lines:
        lines, answer = await _lines(session, "LIST")
    try:
        return [(*parse_line(session.control, line), None) for line in _checked(session, lines, answer)]
    except ValueError:
        problem = f"{session.server.label} lists its folders in a form that Towline cannot read."
        raise DownloadError(ErrorKind.UNSUPPORTED, problem) from None


def _checked(session: FtpSession, lines: list[bytes], answer: Answer) -> list[bytes]:
    if not answer.ok and "no files" not in answer.text.lower():
        raise session.refusal(answer)
    return lines


async def _lines(session: FtpSession, verb: str) -> tuple[list[bytes], Answer]:
    channel, _ = await session.fetch(verb, (await session.set_up()).port)
    if not channel:
        return [], await session.outcome()
    listing, block = bytearray(), memoryview(bytearray(64 * KIB))
    try:
        with session.typed_errors():
            while count := await channel.readinto(block):
                listing += block[:count]
                if len(listing) > MAX_LISTING_BYTES:
                    raise too_many(f"{MAX_LISTING_BYTES // MIB} MiB of names")
    finally:
        channel.close()
    lines = [line for line in bytes(listing).splitlines() if line.strip()]
    return lines, await session.outcome()


def parse_facts(parser: aioftp.Client, line: bytes) -> tuple[str, bytes, str | None]:
    """A line of MLSD: its kind, name and unique id."""
    path, stated = parser.parse_mlsx_line(line + _GUARD)
    facts = cast(dict[str, str], stated)
    kind = facts.get("type", "").lower()
    if kind.startswith(("os.unix=slink", "os.unix=symlink")):
        kind = LINK
    return kind, str(path).encode("latin-1").removesuffix(_GUARD), facts.get("unique")


def parse_line(parser: aioftp.Client, line: bytes) -> tuple[str, bytes]:
    """A line of LIST: its kind and name. It raises ValueError, since a line that is skipped could be a file."""
    if re.match(rb"(?i)total \S+$|[bcps][-r][-w]", line):
        return "", b""
    # aioftp knows neither modes such as "rw-r-Sr-T+" nor the dates that IIS writes.
    line = _IIS_DATE.sub(rb"\1/\2/20\3 \4 \5", _UNIX_MODE.sub(rb"\1rw-r--r--", line))
    path, facts = parser.parse_list_line(line + _GUARD)
    name = str(path).encode("latin-1")
    return (LINK, name) if "link_dst" in facts else (facts["type"], name.removesuffix(_GUARD))
