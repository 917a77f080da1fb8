"""Which items are the volumes of one archive, and which archives are to be unpacked."""

from collections import defaultdict
from typing import NamedTuple

from towline.postprocess.kinds import Series, Volume, volume_of
from towline.postprocess.state import Unpacking
from towline.queue.model import Item
from towline.queue.status import Status

_Key = tuple[str, Series]


class ArchiveSet(NamedTuple):
    items: tuple[Item, ...]
    volumes: tuple[Volume, ...]
    spare: bool = False
    """Second copies of volumes that another set has."""

    @property
    def gaps(self) -> list[int]:
        return self.volumes[0].series.gaps({volume.number for volume in self.volumes})

    @property
    def unpacking(self) -> Unpacking:
        """A volume that has joined or been downloaded again makes the set pending, and keeps its counts."""
        states = [item.unpacking or Unpacking() for item in self.items]
        unsettled = [state for state in states if state.state not in ("done", "failed")]
        if not unsettled and len({state.state for state in states}) > 1:
            return Unpacking()
        return max(unsettled or states, key=lambda state: (state.state == "pending", state.attempts))

    def wanted(self, *, extract: bool, from_hoster: bool) -> bool:
        if (self.spare and self.gaps) or (len(self.items) == 1 and self.volumes[0].doubtful and not self._begun):
            return False
        # What had finished before anybody asked is left alone.
        fresh = any(item.status is not Status.COMPLETED for item in self.items)
        return self._begun or extract or (fresh and (from_hoster or len(self.items) > 1))

    @property
    def _begun(self) -> bool:
        return any(item.unpacking for item in self.items)


class ArchiveSets:
    def __init__(self) -> None:
        self.packages: dict[int, defaultdict[_Key, dict[int, set[Item]]]] = {}
        """The items of each series in each folder, by volume number."""
        self._places: dict[Item, tuple[int, _Key, Volume]] = {}
        self._standings: dict[Item, tuple[object, ...]] = {}

    def __contains__(self, item: Item) -> bool:
        return item in self._places

    def enter(self, item: Item) -> None:
        if item.status is not Status.UNAVAILABLE and (volume := volume_of(item.listed_name)):
            key = item.folder, volume.key
            self._places[item] = item.package_id, key, volume
            series = self.packages.setdefault(item.package_id, defaultdict(dict))[key]
            series.setdefault(volume.number, set()).add(item)

    def leave(self, item: Item) -> list[Item]:
        """Return a volume of each set that this changes."""
        if item not in self._places:
            return []
        package_id, key, volume = self._places.pop(item)
        self._standings.pop(item, None)
        series = self.packages[package_id][key]
        series[volume.number].remove(item)
        emptied = not series[volume.number]
        if emptied:
            del series[volume.number]
        if not series:
            del self.packages[package_id][key]
            return []
        copies = next(iter(series.values()))
        if len(series) > 1:
            return [next(iter(copies))]
        # With only one number left, each copy is a set of its own.
        return list(copies) if emptied else []

    def is_only_under_way(self, item: Item) -> bool:
        """It is a volume still to come, and nothing that its set depends on has changed since the last call."""
        if item not in self._places:
            return False
        before = self._standings.get(item)
        standing = self._standings[item] = item.path, _given_up(item), item.unpacking
        return not item.path and standing == before

    def around(self, item: Item) -> list[ArchiveSet]:
        """Its own set, and those that it could have been in."""
        package_id, key, volume = self._places[item]
        series = self.packages[package_id][key]
        if len(series) == 1:
            return [ArchiveSet((item,), (volume,))]
        # A second link to a volume stands in for one that has been given up.
        columns = [sorted(series[number], key=lambda item: (_given_up(item), item.id)) for number in sorted(series)]
        rows = [tuple(c[row] for c in columns if row < len(c)) for row in range(max(map(len, columns)))]
        return [ArchiveSet(row, tuple(self._places[item][2] for item in row), row is not rows[0]) for row in rows]


def _given_up(item: Item) -> bool:
    return not item.path and item.status in (Status.FAILED, Status.SKIPPED, Status.WAITING_LINK)
