"""Says beforehand what will keep an archive set from being unpacked."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterable

from towline.postprocess.kinds import describe_gaps, is_placeholder
from towline.postprocess.tools import INSTALL_HINT, find_seven_zip
from towline.queue.attempts import Context
from towline.queue.finishing.archive_sets import ArchiveSet
from towline.queue.model import Item
from towline.queue.status import Status

_CANNOT = "It cannot be unpacked: "


class Forecasts:
    def __init__(self, context: Context, on_news: Callable[[Iterable[Item]], None]) -> None:
        self.search: asyncio.Task[None] | None = None
        self._context, self._on_news = context, on_news
        self._reads_rar: bool | None = None
        self._need_rar: set[Item] = set()
        self._with_gaps: set[Item] = set()
        """Like `_need_rar`, it holds one volume of each such set."""
        self._unnamed: dict[Item, int] = {}
        """Links that may yet turn out to be a missing volume, with their packages."""
        self._unnamed_in: Counter[int] = Counter()

    def look_again(self) -> None:
        """7-Zip may have been installed."""
        self._reads_rar = None
        if self._need_rar:
            self._on_news(self._need_rar)

    def note(self, item: Item) -> None:
        """Gaps are pointed out only while every link of the package has its name."""
        unnamed = item.bytes_total is None and not item.error and is_placeholder(item.name)
        package_id = item.package_id if unnamed and item.status is not Status.REMOVED else None
        before = self._unnamed.pop(item, None)
        if package_id is not None:
            self._unnamed[item] = package_id
        if package_id != before:
            self._count_unnamed(before, -1)
            self._count_unnamed(package_id, 1)

    def _count_unnamed(self, package_id: int | None, step: int) -> None:
        if package_id is not None:
            before = self._unnamed_in[package_id]
            self._unnamed_in[package_id] += step
            if self._with_gaps and 0 in (before, before + step):
                self._on_news([head for head in self._with_gaps if head.package_id == package_id])

    def warn(self, archive: ArchiveSet) -> None:
        head, *others = archive.items
        self.withdraw(others)
        problems = []
        self._with_gaps.discard(head)
        if gaps := archive.gaps:
            self._with_gaps.add(head)
            if not self._unnamed_in[head.package_id]:
                problems.append(f"{describe_gaps(archive.volumes[0], gaps)} from the package")
        if archive.volumes[0].series.is_rar:
            self._need_rar.add(head)
            if self._reads_rar is None:
                self.search = self.search or asyncio.create_task(self._search())
                return
            if not self._reads_rar:
                problems.append(f"for RAR, {INSTALL_HINT}")
        self._set(head, f"{_CANNOT}{'; '.join(problems)}." if problems else None)

    def withdraw(self, items: Iterable[Item]) -> None:
        for item in items:
            self._with_gaps.discard(item)
            self._need_rar.discard(item)
            self._set(item, None)

    def _set(self, item: Item, warning: str | None) -> None:
        """Another kind of warning stays."""
        if warning != item.warning and (item.warning or _CANNOT).startswith(_CANNOT) and item.allows("remove"):
            item.warning = warning
            self._context.catalog.changed(item)

    async def _search(self) -> None:
        found = await asyncio.to_thread(find_seven_zip, self._context.engine.options.seven_zip)
        self._reads_rar, self.search = bool(found and found.reads_rar), None
        self._on_news(self._need_rar)
