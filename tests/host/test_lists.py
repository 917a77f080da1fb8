import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from towline.errors import InvalidInput
from towline.links import clean_url
from towline_host import lists
from towline_host.lists import Entry

A, B = "http://h.test/a.zip", "https://h.test/b.zip?x=1&y=2"
MD5 = "0123456789abcdef" * 2


def urls(listing):
    return [entry.url for entry in listing.entries]


def bad_lines(listing):
    return [number for number, _ in listing.problems]


FORMS = {
    "plain": ("a.txt", f"# mine\n\n  {A}  \n\u200b{B}\xa0"),
    "one line": ("a.txt", f"{A} {B}"),
    "commas": ("a.txt", f"{A},{B}"),
    "quoted": ("a.txt", f'"{A}",\n"{B}"'),
    "bullets": ("a.txt", f"Links\n1. {A}\n- {B} (the big one)"),
    "prose": ("a.txt", f"Hello, here is the link, as promised\nGet {A}, then (see {B}).\nBye"),
    "markdown": ("a.md", f"[{A}]({A}) and **<{B}>**"),
    "html": ("a.html", f"<a href='{A}'>a</a>\n<a href=\"{B.replace('&', '&amp;')}\">b</a>"),
    "mirrors": ("a.txt", f"{A}\thttp://mirror.test/a.zip\n{B}"),
    "one column": ("a.csv", f"URL\n{A}\n{B}"),
    "header": ("-", f'Title,Link,Size\n"One, two",{A},1\n"Two\nlines",{B},2'),
    "excel": ("a.csv", f"sep=;\nMy list;;\n;;\nNr;Download URL;Link\n1;{A};http://h.test/page\n;;\n2;{B};"),
    "no header": ("a.csv", f"{A},12\n{B},13"),
    "no header, piped": ("-", f"one;{A};12\ntwo;{B};13"),
    "tabs": ("a.txt", f"url\tsize\n{A}\t1\n{B}\t2"),
    "totals": ("a.csv", f"Name,URL,Size\na,{A},1\nSubtotal,,1\nb,{B},2\n,TOTAL:,3"),
    "formulas": ("a.csv", f'n,url\n1,"=HYPERLINK(""{A}"",""a"")"\n2,{B}'),
}


@pytest.mark.parametrize("form", FORMS)
def test_links_are_found(form):
    name, text = FORMS[form]
    listing = lists.parse(text, name)
    assert urls(listing) == [A, B] and listing.problems == []


@pytest.mark.parametrize("url", ["http://h.test/a,b;c.zip", "http://h.test/x_(y)", "http://h.test/my holiday 2.zip"])
def test_a_line_that_is_one_link_is_taken_whole(url):
    assert urls(lists.parse(url)) == [clean_url(url)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends(tmp_path, encoding, line_end):
    (tmp_path / "list").write_bytes(line_end.join(["# Größe", A, "http://h.test/ö", ""]).encode(encoding))
    listing = lists.read(str(tmp_path / "list"))
    expected = ([A], [3]) if encoding == "cp1252" else ([A, "http://h.test/%C3%B6"], [])
    assert (urls(listing), bad_lines(listing)) == expected


def test_aria2_options():
    options = ["dir=iso", "out=sub/x.iso", "header=Cookie: a=1", "header=Cookie: b=2", f"checksum=MD5={MD5}", "split=4"]
    listing = lists.parse("\n".join([A, *(f"  {option}" for option in options), B, f"\treferer={A}"]))
    first = Entry(A, "x.iso", "iso/sub", {"Cookie": "a=1; b=2"}, f"md5={MD5}")
    assert listing == lists.Listing([first, Entry(B, headers={"Referer": A})])


def test_columns_for_name_folder_and_checksum():
    listing = lists.parse(f"MD5;File name;Folder;URL\n{MD5};x.iso;iso;{A}\n;;;{B}")
    assert listing == lists.Listing([Entry(A, "x.iso", "iso", {}, f"md5={MD5}"), Entry(B)])


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        (f"{A}\nSECRET\ngopher://h.test/x\nhttp://\n{B}", [2, 3, 4]),
        (f"{A}\n{A}2\n checksum=md5=12\n{A}3\n dir=../up\n{A}4\n header=SECRET\n{B}", [3, 5, 7]),
        (f'n,url\n1,{A}\n2,SECRET\n"3,{A}3\n4,{B}', [3, 4]),
        (f"n,url\n1,{A}\nTotal Recall,\nTotal,www.h.test/SECRET\n4,{B}", [3, 4]),
    ],
    ids=["plain", "aria2", "table", "no total"],
)
def test_bad_lines_are_numbered_and_the_rest_go_on(text, numbers):
    listing = lists.parse(text)
    assert urls(listing) == [A, B] and bad_lines(listing) == numbers
    assert "SECRET" not in str(listing.problems)


def test_a_workbook_is_named_as_such(tmp_path):
    (tmp_path / "a.xlsx").write_bytes(b"PK\x03\x04\x14\0")
    with pytest.raises(InvalidInput, match="save the list as CSV"):
        lists.read(str(tmp_path / "a.xlsx"))


some_links = st.lists(st.from_regex(r"https?://h\.test/[a-z0-9,;%()=&?_-]{0,20}[a-z]", fullmatch=True), min_size=1)


@given(some_links, st.sampled_from(",;\t|"), st.text("ab ,;\"'\n", max_size=10), st.booleans())
def test_any_column_of_links_comes_back(links, delimiter, title, first):
    table = io.StringIO()
    rows = [["URL", "Title"], *([link, title] for link in links)]
    csv.writer(table, delimiter=delimiter, lineterminator="\n").writerows(row if first else row[::-1] for row in rows)
    assert lists.parse(table.getvalue()) == lists.Listing([Entry(clean_url(link)) for link in links])


@given(some_links)
def test_any_plain_list_comes_back(links):
    assert lists.parse("\n".join(links)) == lists.Listing([Entry(clean_url(link)) for link in links])


pieces = st.sampled_from(
    [A, "http://", "\n", "\n ", '"', ",", ";", "\t", "url", "out=", "dir=..", "header=", "(", "\0"]
)


@given(st.lists(pieces | st.text(max_size=3)), st.sampled_from(["", "a.csv"]))
def test_any_text_gives_only_clean_links_and_real_line_numbers(parts, name):
    text = "".join(parts)
    listing = lists.parse(text, name)
    assert all(entry.url == clean_url(entry.url) for entry in listing.entries)
    assert all(1 <= number <= text.count("\n") + 1 for number in bad_lines(listing))
