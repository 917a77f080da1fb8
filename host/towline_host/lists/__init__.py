"""Lists of links as people save them: one a line, aria2 input files, tables, Metalinks, or text with links in it."""

from towline.errors import InvalidInput
from towline_host import text_files
from towline_host.lists import metalinks
from towline_host.lists.entries import Entry, Listing

__all__ = ["Entry", "Listing", "parse", "read"]


def parse(text: str, file_name: str = "") -> Listing:
    from towline_host.lists import lines, tables  # Their patterns would slow every `towline get URL`.

    if metalinks.is_one(text, file_name):
        return metalinks.parse(metalinks.encode(text), file_name)
    layout = tables.find_layout(text, file_name)
    return tables.parse(text, layout) if layout else lines.parse(text)


def read(path: str) -> Listing:
    # A stray byte in a title or a comment harms no link. One in a link makes that line bad.
    text = text_files.decode(data := text_files.read_bytes(path), errors="replace")
    if metalinks.is_one(text, path):
        return metalinks.parse(data, text_files.label(path))
    if text.startswith("PK\x03\x04"):
        raise InvalidInput(f"{text_files.label(path)} is a workbook or an archive; save the list as CSV or text")
    if "\0" in text.rstrip("\0") and "://" not in text:
        raise InvalidInput(f"{text_files.label(path)} is not text; save the list as CSV or text")
    return parse(text, path)
