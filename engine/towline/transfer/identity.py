"""Whether a response belongs to the version of the file that we hold bytes of."""

from towline.errors import DownloadError, ErrorKind
from towline.links import Link, host_of
from towline.sources.base import Identity
from towline.sources.dates import modified_at


def may_join(ours: Identity, theirs: Identity, *, checksum_known: bool = False) -> bool:
    """False where the headers disagree. True still leaves the overlap (see seams.py) to compare equal."""
    if None not in (ours.size, theirs.size) and ours.size != theirs.size:
        return False
    if ours.coding != theirs.coding:
        return False
    if any(theirs.digests.get(name, value) != value for name, value in ours.digests.items()):
        return False
    if checksum_known or ours.digests.keys() & theirs.digests.keys() or vouched_for(ours, theirs):
        return True
    if ours.modified and theirs.modified:
        return False
    if ours.etag and theirs.etag:
        return ours.etag.removeprefix("W/") == theirs.etag.removeprefix("W/")
    return None in (ours.name, theirs.name) or ours.name == theirs.name


def vouched_for(ours: Identity, theirs: Identity) -> bool:
    """A validator agrees: the strong ETag, or Last-Modified, since each of a site's servers may have its own ETags."""
    strong = ours.etag is not None and not ours.etag.startswith("W/")
    return (strong and ours.etag == theirs.etag) or (ours.modified is not None and ours.modified == theirs.modified)


# Copies that were uploaded together.
_SAME_RELEASE_SECONDS = 60


def dated_apart(one: Identity, other: Identity) -> bool:
    """For two servers. Each makes its own ETags, but mirroring keeps a file's date."""
    if one.digests.keys() & other.digests.keys():
        return False
    first, second = modified_at(one.modified or ""), modified_at(other.modified or "")
    return first is not None and second is not None and abs(first - second) > _SAME_RELEASE_SECONDS


# A response of another version may come from one stale server among several. This many in a row do not.
MISMATCHES_BEFORE_RESTART = 8


def refuse_other_size(link: Link, size: int | None, kind: ErrorKind = ErrorKind.NOT_A_FILE) -> None:
    """A Metalink's or a provider's word on the size counts for more than the server's."""
    if size is None:
        return
    if link.size not in (None, size):
        problem = f"{host_of(link.url)} has a file of {size:,} bytes, where one of {link.size:,} was stated."
        raise DownloadError(kind, problem)
    if link.pieces and -(-size // link.pieces.length) != len(link.pieces.hashes):
        raise DownloadError(
            kind, f"{host_of(link.url)} has a file of {size:,} bytes, which its pieces do not add up to."
        )


def file_changed() -> DownloadError:
    return DownloadError(ErrorKind.FILE_CHANGED, "The file on the server has changed.")
