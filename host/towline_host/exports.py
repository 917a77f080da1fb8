"""The queue as a file that can be kept or passed on. It holds no header, login or signed query."""

import json
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from towline.checksums import Checksum
from towline.errors import InvalidInput
from towline.links import redact
from towline.providers.state import Resolution
from towline.queue.model import Item, Package, Priority, Request, is_masked
from towline.queue.status import Status
from towline_host.lists.entries import Entry, inner_path, link_of
from towline_host.validation import describe

FORMAT, VERSION = "towline-queue", 1
_Text = Annotated[str, Field(max_length=4096)]
_Kept = Literal["queued", "paused", "skipped", "completed"]
_KEPT: dict[Status, _Kept] = {Status.PAUSED: "paused", Status.SKIPPED: "skipped", Status.COMPLETED: "completed"}


class _Record(BaseModel):
    model_config = ConfigDict(defer_build=True)


class ExportedItem(_Record):
    url: str
    status: _Kept = "queued"
    name: _Text | None = None
    folder: _Text | None = None
    """Relative to its package's."""
    checksum: _Text | None = None
    mirrors: list[str] = []
    media: _Text | None = None
    member: _Text | None = None
    """Which file it is, where its link stands for several."""

    def request(self) -> Request:
        status = Status.SKIPPED if self.status == "completed" else Status(self.status)
        return Request(
            link_of(Entry(self.url, mirrors=self.mirrors, media=self.media)),
            self.name,
            Checksum.parse(self.checksum) if self.checksum else None,
            subfolder=inner_path(self.folder) if self.folder else None,
            status=Status.WAITING_LINK if is_masked(self.url) and status is not Status.SKIPPED else status,
            resolution=Resolution(path=self.member) if self.member else None,
        )


class ExportedPackage(_Record):
    name: Annotated[str, Field(min_length=1, max_length=255)]
    folder: _Text = ""
    """Relative to the download folder."""
    priority: Priority = Priority.NORMAL
    enabled: bool = True
    extract: bool = False
    items: list[ExportedItem]


class _Export(_Record):
    format: str
    version: int
    packages: list[ExportedPackage]


def render(packages: list[tuple[Package, list[Item]]], downloads: Path) -> str:
    exported = [
        ExportedPackage(
            name=package.name,
            folder=_relative(package.folder, str(downloads)),
            priority=package.priority,
            enabled=package.enabled,
            extract=package.extract,
            items=[_exported(item, package) for item in items],
        )
        for package, items in packages
    ]
    export = _Export(format=FORMAT, version=VERSION, packages=exported)
    return export.model_dump_json(exclude_defaults=True, indent=1) + "\n"


def _exported(item: Item, package: Package) -> ExportedItem:
    return ExportedItem(
        url=redact(item.link.url),
        status=_KEPT.get(item.status, "queued"),
        name=item.chosen_name,
        folder=_relative(item.folder, package.folder) or None,
        checksum=str(item.checksum) if item.checksum else None,
        mirrors=[url for url in item.link.mirrors if url == redact(url)],
        media=item.link.media,
        member=item.resolution.path if item.resolution else None,
    )


def _relative(folder: str, base: str) -> str:
    """A folder elsewhere keeps only its own name."""
    if folder == base:
        return ""
    path = Path(folder)
    return path.relative_to(base).as_posix() if path.is_relative_to(base) else path.name


def parse(text: str) -> list[ExportedPackage]:
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError) as error:
        hint = "" if text.lstrip().startswith("{") else ". A list of links is added with `towline add -i FILE`"
        raise InvalidInput(f"this is not a Towline export, since it is not JSON: {error}{hint}") from None
    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        raise InvalidInput(f'this is not a Towline export: it lacks "format": "{FORMAT}"')
    if isinstance(fields.get("version"), int) and fields["version"] > VERSION:
        raise InvalidInput("this export was written by a newer Towline; update Towline to import it")
    try:
        return _Export.model_validate(fields).packages
    except ValidationError as error:
        raise InvalidInput(f"the export is not valid: {describe(error)}") from None
