"""Which mirrors to believe, and which bytes to give up.

Mirrors go by their rank: 0 is the link itself. One more rank, the last, stands for mirrors that gave bytes to an
earlier attempt and are no longer listed.

The *invited* are asked in this turn. The *team* is those of them that have answered and agree with each other.
A *trial* fetches the bytes that failed a hash from another mix of mirrors.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

from towline.sources.base import Identity
from towline.transfer.identity import dated_apart, may_join
from towline.transfer.spans import Span, Spans

# The search for a corrupt mirror may cost this many times the file, and once more for each new hash that it finds.
_SEARCH_BUDGET = 2
_MAX_TRIALS = 32
_REPEATS_OF_A_PIECE = 2


class Version(NamedTuple):
    """What one short answer tells of the file that a mirror has."""

    size: int | None
    opening: bytes
    edition: int = 0
    """Counts the changes that only a mirror's own validators have shown."""


class Referee:
    def __init__(self, count: int, *, checksum: bool, pieces: bool) -> None:
        self.unlisted = count
        self.hashed, self._pieces = checksum or pieces, pieces
        self.gave = [Spans() for _ in range(count + 1)]
        self.identities: dict[int, Identity] = {}
        self.version: Version | None = None
        """Of the bytes that are held."""
        self.verified = Spans()
        self.dates_differ = False
        self._everyone = set(range(count + 1))
        self.invited = set(self._everyone)
        self._versions: dict[int, Version] = {}
        self._opponents: defaultdict[int, set[int]] = defaultdict(set)
        """By mirror, those whose bytes, date or digest contradict its own."""
        self._voteless: set[int] = set()
        self._convicted: set[int] = set()
        self._distrusted: set[int] = set()
        """Their bytes are given up as the next turn begins, unless a piece hash has verified them."""
        self._failed: defaultdict[int, list[set[int]]] = defaultdict(list)
        """By the start of a piece, or of the whole file: each group of mirrors whose bytes did not meet its hash."""
        self._results: set[object] = set()
        """The different wrong hashes that the whole file has had."""
        self._given_up = self._trials = self._repeats = 0

    # Evidence

    def recall(self, version: Version, identities: Mapping[int, Identity], dissenters: Collection[int]) -> None:
        """Start from what an earlier attempt knew."""
        self.version = version._replace(opening=b"") if self._pieces else version
        self.identities = dict(identities)
        self._versions = dict.fromkeys(identities, self.version)
        self._voteless = set(dissenters)
        for rank in dissenters:
            self._versions[rank] = version._replace(edition=-1)
            if self.hashed:  # Its next answer will say what it has.
                del self._versions[rank]

    def has_changed(self, rank: int, identity: Identity, opening: bytes) -> bool:
        """Since this mirror's last answer."""
        if rank not in self._versions:
            return False
        same = may_join(self.identities[rank], identity, checksum_known=self.hashed)
        return not same or not opening.startswith(self._versions[rank].opening)

    def answered(self, rank: int, identity: Identity, opening: bytes) -> None:
        """Note which version the mirror has, and whom that contradicts."""
        before, held = self._versions.get(rank), self.version
        if not before or self.has_changed(rank, identity, opening):
            edition = before.edition + 1 if before and not self.hashed else 0
            theirs = Version(identity.size, b"" if self._pieces else opening, edition)
            # What is held may be less than a whole opening.
            like_ours = held and opening.startswith(held.opening) and theirs._replace(opening=held.opening) == held
            self._versions[rank] = held if held and like_ours else theirs
        self.identities[rank] = identity
        self._voteless.discard(rank)
        for other, its in self.identities.items():
            if not may_join(Identity(digests=identity.digests), Identity(digests=its.digests)):
                self.dispute(rank, other)
            elif not self.hashed and dated_apart(identity, its):
                self.dispute(rank, other)
                self.dates_differ = True

    def withdraw(self, rank: int) -> None:
        """It no longer has the file, so it has no say in which version is fetched."""
        self._voteless.add(rank)

    def dispute(self, one: int, other: int) -> None:
        """Their bytes for the same place differ. A mirror can contradict itself too."""
        self._opponents[one].add(other)
        self._opponents[other].add(one)

    def contradicts_itself(self, rank: int) -> bool:
        return rank in self._opponents[rank]

    def givers(self, start: int, end: int) -> list[int]:
        return [rank for rank, gave in enumerate(self.gave) if gave and gave.count_in(start, end)]

    def agrees(self, rank: int) -> bool:
        """It has the version of which bytes are held."""
        return self._versions.get(rank) == self.version

    def convict(self, rank: int) -> bool:
        """A piece that came from it alone is wrong. False if it has been taken back since, for want of others."""
        if rank in self._convicted:
            return False
        self._convicted.add(rank)
        self.invited.discard(rank)
        self._distrusted.add(rank)
        return True

    # Decisions

    def team(self) -> list[int]:
        """Those that agree with each other. Without a hash the first one listed is right, and with one the majority."""
        voters = sorted((self._versions.keys() & self.invited) - self._voteless)
        if not voters:
            return []
        votes = Counter(self._versions[rank] for rank in voters)
        chosen = self._versions[voters[0]]
        if self.hashed:
            chosen = max(votes, key=lambda version: (version.size is not None, votes[version], version == self.version))
            voters.sort(key=lambda rank: len(self._opponents[rank]))
        team: list[int] = []
        for rank in voters:
            if self._versions[rank] == chosen and self._opponents[rank].isdisjoint([rank, *team]):
                team.append(rank)
        return team

    def stands(self, playing: Collection[int], benched: Collection[int]) -> bool:
        """Whether the line-up still fits the evidence."""
        team = set(self.team())
        return team.issuperset(playing) and team.isdisjoint(benched) and all(map(self.agrees, team))

    def begin(self, lead: int, held: Spans) -> Spans:
        """Settle on the version of `lead`, who is in the team, and return what may be kept."""
        kept, team = Spans(held), self.team()
        if not self.agrees(lead):
            self.version, kept = self._versions[lead], Spans()
        for rank, gave in enumerate(self.gave):
            if rank in self._distrusted or (self._opponents.get(rank) and rank not in team):
                kept = kept.without(gave.without(self.verified))
        self.gave = [gave.within(kept) for gave in self.gave]
        self.verified, self._distrusted = self.verified.within(kept), set()
        self._given_up += held.total - kept.total
        return kept

    def search_on(self, bad: list[Span], result: object, down: set[int]) -> bool:
        """The file is complete, but the hashes of `bad` are wrong. Set up the next trial, if one is left."""
        self._trials += 1
        self._results.add(result)
        for start, end in bad:
            self._failed[start].append(set(self.givers(start, end)))
        if self._trials > _MAX_TRIALS or (not self._pieces and self._hopeless(Spans(bad).total)):
            return False
        if trial := self._untried_mix(bad, down):
            self.invited, self._distrusted = trial, self._everyone - trial
        elif self._pieces and self._repeats < _REPEATS_OF_A_PIECE:  # The damage may have been done on the way.
            self._repeats += 1
            self.invited, self._distrusted = set(self._everyone), set(self._everyone)
        else:
            return False
        return True

    def _hopeless(self, size: int) -> bool:
        failed = self._failed[0]
        # Each mirror has been left out once, and the hash never changed: they all have the same file.
        alike = len(self._results) == 1 and not set.intersection(*failed) and all(map(self.agrees, self._versions))
        spent = self._given_up >= (_SEARCH_BUDGET + len(self._results)) * size
        return spent or (alike and not any(self._opponents.values()))

    def _untried_mix(self, bad: list[Span], down: set[int]) -> set[int]:
        """Mirrors that agree, and include no group that has already failed at the first bad place."""
        blame = Counter(rank for start, _ in bad for givers in self._failed[start] for rank in givers)
        stake = [sum(gave.count_in(*span) for span in bad) if gave else 0 for gave in self.gave]
        mix: set[int] = set()
        # The least suspect first, and of equals those whose bytes would cost most to replace.
        for rank in sorted(
            self._everyone - down, key=lambda rank: (rank in self._convicted, blame[rank], -stake[rank])
        ):
            if rank in self._convicted and mix & self._versions.keys():
                break
            wider = mix | {rank}
            versions = {self._versions[member] for member in wider if member in self._versions}
            agree = len(versions) <= 1 and self._opponents[rank].isdisjoint(wider)
            if agree and not any(givers <= wider for givers in self._failed[min(bad)[0]]):
                mix = wider
        return mix if mix - {self.unlisted} else set()

    def invite_everyone(self) -> bool:
        """Those invited cannot deliver. False if there is nobody else."""
        others = self._everyone - self.invited - {self.unlisted}
        self.invited, self._distrusted = set(self._everyone), set()
        return bool(others)
