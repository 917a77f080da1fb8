"""The downloads that `add --wait` waits for. A folder's files take its place, and a finished one can be reopened."""

from collections.abc import Iterable

from towline_host.cli.client import Fields

# Statuses in which an item needs somebody's help, or has ended.
_SETTLED = ("completed", "failed", "waiting_link", "skipped")


class Awaited:
    def __init__(self, ids: set[str]) -> None:
        self.statuses = dict.fromkeys(ids, "queued")
        self.unsettled = set(ids)
        self._roots = {id: id for id in ids}
        """For each item, the added one that it is or came from."""
        self._grown: set[str] = set()
        """Those of the added ones that have new members, so that the next removal is no loss."""
        self._lost = False

    @property
    def succeeded(self) -> bool:
        return not self._lost and all(status == "completed" for status in self.statuses.values())

    def note(self, item: Fields) -> bool:
        """Return whether it is one of them."""
        id, root = item["id"], item["part_of"]
        if id not in self._roots:
            if root not in self._roots:
                return False
            self._roots[id] = root
            self._grown.add(root)
        self.statuses[id] = item["status"]
        (self.unsettled.discard if item["status"] in _SETTLED else self.unsettled.add)(id)
        return True

    def drop(self, removed: Iterable[str]) -> list[str]:
        """Return those that somebody removed unfinished. New members are always announced first."""
        gone = [id for id in removed if id in self.unsettled]
        lost = [id for id in gone if self._roots[id] not in self._grown]
        for id in gone:
            self.unsettled.remove(id)
            del self.statuses[id]
        self._grown -= {self._roots[id] for id in gone}
        self._lost |= bool(lost)
        return lost
