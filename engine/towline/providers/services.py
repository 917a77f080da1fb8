"""The providers that Towline knows. Each one's code is in the module named here, which loads on first use."""

import re
from typing import NamedTuple

from towline.errors import InvalidInput


class Service(NamedTuple):
    id: str
    title: str
    api: str
    key_page: str
    rates: tuple[tuple[int, float], ...]
    """At most so many calls in so many seconds."""
    start_gap: float = 0
    """Seconds between two links that are unrestricted."""

    @property
    def module(self) -> str:
        return f"towline.providers.{_letters(self.id)}"


# Premiumize and Debrid-Link publish no figure.
_MODEST = ((5, 1), (120, 60))
SERVICES = {
    service.id: service
    for service in (
        Service(
            id="real-debrid",
            title="Real-Debrid",
            api="https://api.real-debrid.com/rest/1.0",
            key_page="https://real-debrid.com/apitoken",
            rates=((250, 60),),
        ),
        Service(
            id="alldebrid",
            title="AllDebrid",
            api="https://api.alldebrid.com",
            key_page="https://alldebrid.com/apikeys",
            rates=((12, 1), (600, 60)),
            start_gap=3,
        ),
        Service(
            id="premiumize",
            title="Premiumize",
            api="https://www.premiumize.me/api",
            key_page="https://www.premiumize.me/account",
            rates=_MODEST,
        ),
        Service(
            id="debrid-link",
            title="Debrid-Link",
            api="https://debrid-link.com/api/v2",
            key_page="https://debrid-link.com/webapp/apikey",
            rates=_MODEST,
        ),
    )
}


def _letters(text: str) -> str:
    return re.sub(r"[\s_-]", "", text.lower())


def find_service(name: str) -> Service:
    for service in SERVICES.values():
        if _letters(service.id) == _letters(name):
            return service
    # Not quoted: it could be a key in the wrong place.
    raise InvalidInput(f"the provider must be one of {', '.join(SERVICES)}")
