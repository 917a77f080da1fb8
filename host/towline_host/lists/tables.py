"""Lists that come from a spreadsheet."""

import csv
import io
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from towline.checksums import Checksum
from towline.errors import InvalidInput
from towline_host.lists.entries import Entry, Listing, inner_path, link, starts_as_link, tidy

_DELIMITERS = "\t;,|"
_LOOKED_AT = 50
_LINK_TITLE = re.compile(r"(download|file|direct)?(url|uri|link|href)s?|download|address")
_OTHER_TITLES = {
    "name": re.compile(r"filename|out|saveas"),
    "folder": re.compile(r"folder|dir|directory"),
    "checksum": re.compile(r"checksum|md5|sha(1|256|512)"),
}
_TOTAL = re.compile(r"(grand|sub)?totals?|sum")
_FORMULA = re.compile(r'=HYPERLINK\("([^"]+)".*', re.IGNORECASE)


class Layout(NamedTuple):
    delimiter: str
    titles: list[str]
    """Empty without a header row."""
    header_line: int = 0


def find_layout(text: str, file_name: str) -> Layout | None:
    """None if the text is no table: it has neither a header row, nor a table's file name, nor its shape."""
    head = list(itertools.islice(io.StringIO(text), _LOOKED_AT))
    for number, line in enumerate(head, 1):
        if "://" in line:
            break
        for delimiter in sorted(_DELIMITERS, key=line.count, reverse=True):
            titles = list(map(_title, line.split(delimiter)))
            if len(titles) > 1 and any(map(_LINK_TITLE.fullmatch, titles)):
                return _with_header(head, number, delimiter)
    samples = [line for line in head if "://" in line and not line.startswith("#")]
    named_so = file_name.lower().endswith((".csv", ".tsv"))
    for delimiter in _DELIMITERS:
        rows = [[tidy(cell) for cell in row] for _, row in _rows("".join(samples), delimiter) if row]
        whole_cells = rows and all(any(map(starts_as_link, row)) for row in rows)
        # A bare link may hold a comma itself, so its lines make a table only if the file says so.
        in_columns = all(len(row) > 1 and (named_so or not starts_as_link(row[0])) for row in rows)
        sentences = not named_so and any(f"{delimiter} " in line for line in samples)
        if whole_cells and in_columns and not sentences:
            return Layout(delimiter, [])
    for number, line in enumerate(head, 1):
        if _LINK_TITLE.fullmatch(title := _title(line)) and named_so:
            return Layout("\t", [title], number)
    return None


def _title(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell).lower()


def _with_header(head: list[str], number: int, delimiter: str) -> Layout | None:
    [(_, cells)] = _rows(head[number - 1], delimiter)
    titles = list(map(_title, cells or []))
    below = (row or [] for _, row in _rows("".join(head[number:]), delimiter))
    # Without links in columns below it, the line was a sentence that happens to say "link".
    fits = any(len(row) > 1 and any(starts_as_link(_cell(cell)) for cell in row) for row in below)
    return Layout(delimiter, titles, number) if fits else None


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str] | None]]:
    """Each row with its first line's number. None is a row that cannot be read."""
    lines, start = io.StringIO(text).readlines(), 0
    while start < len(lines):
        rest = (lines[index] for index in range(start, len(lines)))
        reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True)
        try:
            row = next(reader)
        except csv.Error:
            row = None
        # A quote that is never closed would swallow the rows after it.
        swallows = row is None or (any("\n" in cell for cell in row) and not _closes(lines, start, reader.line_num))
        yield start + 1, None if swallows else row
        start += 1 if swallows else reader.line_num


def _closes(lines: list[str], start: int, count: int) -> bool:
    return sum(line.count('"') for line in lines[start : start + count]) % 2 == 0


def _cell(text: str) -> str:
    text = tidy(text)
    return formula[1] if (formula := _FORMULA.fullmatch(text)) else text


def parse(text: str, layout: Layout) -> Listing:
    listing, titles = Listing(), layout.titles
    candidates = [index for index, title in enumerate(titles) if _LINK_TITLE.fullmatch(title)]
    # Of "URL" and "Download URL", the second is the file's.
    candidates.sort(key=lambda index: not titles[index].startswith(("download", "file", "direct")))
    others = {
        field: index for field, known in _OTHER_TITLES.items() for index, t in enumerate(titles) if known.fullmatch(t)
    }
    header, started = None, bool(titles)
    body = text.split("\n", layout.header_line)
    if titles:
        [(_, header)] = _rows(body[layout.header_line - 1], layout.delimiter)
    for number, row in _rows(body[-1] if len(body) > layout.header_line else "", layout.delimiter):
        cells = list(map(_cell, row or []))
        if row is not None and (row == header or not any(cells) or cells[0].startswith("#")):
            continue
        try:
            if row is None:
                raise InvalidInput("a quotation mark in this row is never closed")
            if entries := _entries(cells, candidates, others):
                listing.entries += entries
                started = True
            elif started and not _is_total(cells):  # Titles above the first link are no mistake.
                raise InvalidInput("this row has no link that starts with http:// or https://")
        except InvalidInput as error:
            listing.problems.append((number + layout.header_line, str(error)))
    return listing


def _is_total(cells: list[str]) -> bool:
    label, *figures = filter(None, cells)
    return bool(_TOTAL.fullmatch(_title(label))) and all(figure[0].isdigit() for figure in figures)


def _entries(cells: list[str], candidates: list[int], others: dict[str, int]) -> list[Entry]:
    titled = [cells[index] for index in candidates if index < len(cells) and starts_as_link(cells[index])]
    if not titled:
        return [] if candidates else [Entry(link(cell)) for cell in cells if starts_as_link(cell)]
    given = {field: cells[index] for field, index in others.items() if index < len(cells) and cells[index]}
    entry = Entry(link(titled[0]))
    entry.name = inner_path(given["name"]) if "name" in given else None
    entry.folder = inner_path(given["folder"]) if "folder" in given else None
    entry.checksum = str(Checksum.parse(given["checksum"])) if "checksum" in given else None
    return [entry]
