"""How many connections a host accepts, as learned from its refusals."""

_FIRST_PATIENCE = 5.0
_LONGEST_PATIENCE = 900.0
_STEP_SECONDS = 0.5


class Allowance:
    def __init__(self) -> None:
        self._limit: int | None = None
        # By download, because a refusal may yet turn out to have been about its link.
        self._objections: dict[object, int] = {}
        self._patience = _FIRST_PATIENCE
        self._quiet_until = 0.0
        self._step = 1
        self._refusals = 0

    def limit(self, ceiling: int) -> int:
        return min(ceiling, self._limit or ceiling, *self._objections.values())

    def refused(self, download: object, accepted: int, now: float) -> None:
        self._objections[download] = max(1, min(accepted, self._objections.get(download, accepted)))
        if self._step > 1:
            self._patience = min(_LONGEST_PATIENCE, 4 * self._patience)
        # One refusal may have been a hiccup. A real limit shows again at once.
        self._refusals += 1
        self._quiet_until, self._step = now + (self._patience if self._refusals > 1 else _STEP_SECONDS), 1

    def pardon(self, download: object) -> None:
        self._objections.pop(download, None)

    def remember(self, download: object) -> None:
        """The download is over, and what it learned holds for the next."""
        if learned := self._objections.pop(download, None):
            self._limit = min(learned, self._limit or learned)

    def relax(self, ceiling: int, now: float) -> None:
        """Called when the limit is in the way. After a long quiet, try a little more."""
        limit = self.limit(ceiling)
        if limit < ceiling and now >= self._quiet_until:
            self._objections.clear()
            self._limit = limit + self._step
            self._quiet_until, self._step = now + _STEP_SECONDS, 2 * self._step
            if self._limit >= ceiling:
                self._patience, self._refusals, self._step = _FIRST_PATIENCE, 0, 1
