"""The server's answers (RFC 959, 2428, 3659), and what each refusal means."""

import re
from typing import NamedTuple

import aioftp

from towline.errors import DownloadError, ErrorKind
from towline.sources.failures import crowded, quoted
from towline.sources.pool import LoginRefused
from towline.sources.tree import readable

_TOO_MANY = re.compile(
    r"too many (?!.*(fail|attempt))|maximum|\blimit\b|already (connected|logged)|try (again )?later", re.IGNORECASE
)
_LOGIN_WANTS_TLS = re.compile(r"\b(ssl|tls|ftpe?s|auth|clear ?text|secure)\b|encrypt", re.IGNORECASE)
_DATA_WANTS_TLS = re.compile(r"\b(ssl|tls) required|must be encrypted|prot p required", re.IGNORECASE)
_DENIED = re.compile(r"permission|denied|privileges", re.IGNORECASE)
# How each command of a batch succeeds. No answer fits two of them: a time has 14 digits, and a size here fewer.
_SUCCESS = {
    "EPSV": r"229 ",
    "PASV": r"227 ",
    "TYPE": r"200 ",
    "SIZE": r"213 [0-9]{1,13}$",
    "MDTM": r"213 [0-9]{14}",
}


class Answer(NamedTuple):
    code: int
    text: str
    """In Latin-1, as it came."""

    @classmethod
    def of(cls, response: tuple[aioftp.Code, list[str]]) -> "Answer":
        code, lines = response
        return cls(int(code), "\n".join(line.lstrip("- ") for line in lines))

    @property
    def ok(self) -> bool:
        return self.code < 400

    @property
    def unknown_command(self) -> bool:
        return self.code in (500, 502, 504)

    def wants_tls(self, *, at_login: bool) -> bool:
        words = _LOGIN_WANTS_TLS if at_login else _DATA_WANTS_TLS
        return not self.ok and (self.code in (521, 534) or bool(words.search(self.text)))

    def __str__(self) -> str:
        return quoted(f"{self.code} {readable(self.text.encode('latin-1'))}")


def could_answer(answer: Answer, verb: str) -> bool:
    """False shows that a batch was answered out of order, as aioftp's server does."""
    return not answer.ok or bool(re.match(_SUCCESS[verb], f"{answer.code} {answer.text}"))


def passive_port(answer: Answer) -> int | None:
    """The address beside it is ignored. It is often wrong behind a router, and could aim Towline at any machine."""
    parse = aioftp.Client.parse_epsv_response if answer.code == 229 else aioftp.Client.parse_pasv_response
    try:
        # RFC 1123 allows PASV's numbers without brackets.
        _, port = parse(answer.text if "(" in answer.text else re.sub(r"(?=\d+,)", "(", answer.text, count=1))
    except (ValueError, IndexError):
        return None
    return port if answer.code in (227, 229) and 0 < port < 65536 else None


def stated_size(answer: Answer | None) -> int | None:
    return int(text) if (text := _stated(answer, r"[0-9]{1,18}")) else None


def stated_time(answer: Answer | None) -> str | None:
    return _stated(answer, r"[0-9]{14,15}(\.[0-9]{1,9})?")


def _stated(answer: Answer | None, form: str) -> str | None:
    return answer.text if answer and answer.code == 213 and re.fullmatch(form, answer.text) else None


def refusal(host: str, answer: Answer) -> DownloadError:
    message = f"{host} answered {answer}."
    if answer.code == 421:
        return crowded(message)
    if answer.code in (425, 426):
        kind = ErrorKind.NETWORK_RESET
    elif answer.code in (550, 553) or (answer.code == 450 and "no such" in answer.text.lower()):
        kind = ErrorKind.FORBIDDEN if _DENIED.search(answer.text) else ErrorKind.NOT_FOUND
    elif answer.code in (530, 532):
        return crowded(message) if _TOO_MANY.search(answer.text) else DownloadError(ErrorKind.FORBIDDEN, message)
    elif answer.code == 554:
        kind = ErrorKind.RANGE_NOT_SATISFIED
    else:
        kind = ErrorKind.UNSUPPORTED if answer.unknown_command else ErrorKind.SERVER_ERROR
    return DownloadError(kind, message)


def login_refusal(host: str, answer: Answer, *, anonymous: bool) -> DownloadError:
    if answer.code < 500 and answer.code not in (332, 430):
        return refusal(host, answer)
    if _TOO_MANY.search(answer.text):
        return crowded(f"{host} answered {answer}.")
    cure = "Put a user and password in the link or in .netrc." if anonymous else "Check the user and password."
    return LoginRefused(f"{host} refused the login: {answer}. {cure}", lasting=True)
