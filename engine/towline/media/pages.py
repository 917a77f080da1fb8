"""Pages with a video on them. yt-dlp says where the media is, and downloads none of it."""

import asyncio
import importlib
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from towline.errors import InvalidInput
from towline.links import Link, clean_web_url, origin_of
from towline.listing import ManyFiles, Member
from towline.media import model, qualities
from towline.media.model import Fragment, Kind, Rendition, Section
from towline.media.qualities import Quality
from towline.media.web import Web

_PROTOCOLS = ("http", "https", "m3u8", "m3u8_native", "http_dash_segments")
_SUBTITLE_FORMATS = ("vtt", "srt", "ttml", "dfxp")
_JOINABLE = (*qualities.MP4_EXTENSIONS, "webm")
_UNSPECIFIC = ("Generic", "HTML5MediaEmbed")
_Info = dict[str, Any]


class Page(NamedTuple):
    title: str | None
    qualities: list[Quality]
    manifest: str | None
    """Where the page only embeds one. Reading it ourselves finds more: subtitles, byte ranges, periods."""


def has_extractor(url: str) -> bool:
    """Whether yt-dlp knows this site. It blocks, for most of a second the first time."""
    from yt_dlp.extractor import gen_extractor_classes

    return any(each.IE_NAME != "generic" and each.suitable(url) for each in gen_extractor_classes())


async def resolve(web: Web) -> Page:
    """It gives `web` the headers that the media needs, and raises ManyFiles for a playlist."""
    extractor = await asyncio.to_thread(importlib.import_module, "towline.media.extractor")
    info, cookies_for = await extractor.extract(web)
    if "entries" in info:
        info = _sole_entry(info, web.link)
    if info.get("is_live") or info.get("live_status") in ("is_live", "is_upcoming"):
        raise model.live()
    formats = [each for each in info.get("formats") or [info] if each.get("protocol") in _PROTOCOLS]
    clear = [each for each in reversed(formats) if each.get("has_drm") is not True]
    if not clear:
        raise model.protected() if formats or info.get("_has_drm") else model.nothing_on_page()
    for each in clear:
        for url in filter(None, (each["url"], each.get("fragment_base_url"))):
            web.link = _with_headers(web.link, url, {**(each.get("http_headers") or {}), **cookies_for(url)})
    title = model.printable(str(info.get("title") or ""), 1000)
    if info.get("extractor_key") == "HTML5MediaEmbed":  # It numbers a page's videos even where there is only one.
        title = title.removesuffix(" (1)")
    manifest = clear[0].get("manifest_url") if info.get("extractor_key") in _UNSPECIFIC else None
    sole = manifest and all(each.get("manifest_url") == manifest for each in clear)
    return Page(title or None, _qualities(clear, info), model.address("", str(manifest)) if sole else None)


def _sole_entry(playlist: _Info, link: Link) -> _Info:
    entries: list[_Info] = [entry for entry in playlist["entries"] or [] if entry]
    members = list({member.link.url: member for entry in entries for member in _member(entry, link)}.values())
    if len(entries) == 1 and entries[0].keys() & {"formats", "protocol"}:
        return entries[0]
    if not members:
        raise model.nothing_on_page()
    raise ManyFiles(str(playlist.get("title") or ""), members)


def _member(entry: _Info, link: Link) -> Iterator[Member]:
    """Its own page if it has one, and else its best format."""
    best = (entry.get("formats") or [entry])[-1]
    for url in (entry.get("webpage_url"), best.get("manifest_url"), best.get("url")):
        try:
            own = Link.parse(clean_web_url(url or ""))
        except InvalidInput:
            continue
        if own.url != link.url:
            yield Member(replace(own.knowing([link]), media=link.media))
            return


def _with_headers(link: Link, url: str, stated: dict[str, str]) -> Link:
    """What the user gave for that origin goes before what the extractor asks for."""
    try:
        own = Link.parse(clean_web_url(url), stated)
    except InvalidInput:
        return link
    origin = origin_of(own.url)
    headers = {**link.headers_for(own.url), **own.headers.get(origin, {}), **link.headers.get(origin, {})}
    pairs = f"{stated.get('Cookie', '')}; {headers.get('Cookie', '')}".split("; ")
    if cookies := {pair.partition("=")[0]: pair for pair in pairs if pair}:
        headers["Cookie"] = "; ".join(cookies.values())
    return replace(link, headers={**link.headers, origin: headers})


def _qualities(best_first: list[_Info], info: _Info) -> list[Quality]:
    seconds = model.duration(info.get("duration"))
    usable = [
        (each, _rendition(each, seconds)) for each in best_first if {each.get("vcodec"), each.get("acodec")} != {"none"}
    ]
    sounds = [rendition for _, rendition in usable if rendition.kind is Kind.AUDIO]
    texts = list(_subtitles(info.get("subtitles") or {}, seconds))
    offered = []
    for facts, rendition in usable:
        silent = rendition.kind is Kind.VIDEO and facts.get("acodec") == "none"
        media = [rendition, *(qualities.sound_for(rendition, sounds) if silent else [])]
        offered.append(qualities.with_subtitles(media, texts if rendition.extension in _JOINABLE else []))
    if not offered:
        raise model.nothing_on_page()
    return qualities.listed(offered)


def _rendition(facts: _Info, seconds: float) -> Rendition:
    url, stated = model.address("", facts["url"]), facts.get("ext") or ""
    extension = "" if stated == "unknown_video" else re.sub(r"\W", "", stated)[:5].lower()
    contents: Any = partial(_whole_file, url, seconds)
    if fragmented := facts["protocol"] not in ("http", "https"):
        contents = partial(_listed, facts) if facts.get("fragments") else url
        extension = extension if extension in ("webm", "mp3") else "mp4"
    return Rendition(
        Kind.AUDIO if facts.get("vcodec") == "none" else Kind.VIDEO,
        contents,
        int(facts.get("height") or 0) or None,
        int(1000 * (facts.get("tbr") or 0)),
        facts.get("language"),
        extension=extension or "mp4",
        file=None if fragmented else url,
    )


def _whole_file(url: str, seconds: float) -> list[Section]:
    return [Section([Fragment(url, seconds)], whole_file=True)]


def _listed(facts: _Info) -> list[Section]:
    entries, base = facts["fragments"], facts.get("fragment_base_url") or facts["url"]
    if not isinstance(entries, list):
        raise model.live()
    if len(entries) > model.MAX_FRAGMENTS:
        raise model.too_long()
    fragments = [
        Fragment(model.address(base, entry.get("url") or entry["path"]), model.duration(entry.get("duration")))
        for entry in entries
    ]
    return [Section(fragments)]


def _subtitles(by_language: dict[str, list[_Info]], seconds: float) -> Iterator[Rendition]:
    for language, versions in by_language.items():
        usable = [
            each for each in versions if each.get("ext") in _SUBTITLE_FORMATS and each.get("url", "")[:4] == "http"
        ]
        if best := min(usable, key=lambda each: _SUBTITLE_FORMATS.index(each["ext"]), default=None):
            url = model.address("", best["url"])
            contents: Any = partial(_listed, best) if best.get("fragments") else partial(_whole_file, url, seconds)
            is_playlist = best.get("protocol", "").startswith("m3u8")
            yield Rendition(Kind.TEXT, url if is_playlist else contents, language=language, title=best.get("name"))
