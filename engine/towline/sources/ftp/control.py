"""aioftp's client, on a socket that keeps to the proxy and interface settings."""

import asyncio
import re
import socket
import ssl

import aioftp

MAX_ANSWER_LINES = 2000
_MAX_ANSWERS_TO_A_LOGIN = 16


class NotFtp(ValueError):
    pass


class Control(aioftp.Client):
    """Its strings are Latin-1, which carries any bytes."""

    def __init__(self, sock: socket.socket, implicit_tls: ssl.SSLContext | None) -> None:
        super().__init__(encoding="latin-1", ssl=implicit_tls)
        self.logged_in = False
        self.tls: ssl.SSLObject | None = None
        self.last: tuple[aioftp.Code, list[str]] = aioftp.Code("100"), []
        """The latest answer."""
        self._sock = sock
        self._answers = 0
        self._lines: list[str] = []

    @property
    def ended(self) -> bool:
        return self.stream.reader.at_eof() or self.stream.writer.is_closing()

    async def _open_connection(self, host: str, port: int) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        name = host if self.ssl else None
        reader, writer = await asyncio.open_connection(sock=self._sock, ssl=self.ssl, server_hostname=name)
        self.tls = writer.get_extra_info("ssl_object")
        return reader, writer

    def send(self, *lines: str) -> None:
        """Without waiting for an answer. They must hold no line break."""
        if not self.ended:
            self.stream.writer.write("".join(f"{line}\r\n" for line in lines).encode(self.encoding))

    async def secure(self, context: ssl.SSLContext) -> None:
        """Unlike `upgrade_to_tls`, it lets nothing that came unprotected pass for a later answer."""
        await self.command("AUTH TLS", "234")
        if self.stream.reader._buffer:  # type: ignore[attr-defined]
            raise NotFtp("it goes on after agreeing to TLS")
        await self.stream.start_tls(context, self.server_host)
        self.tls = self.stream.writer.get_extra_info("ssl_object")

    async def parse_response(self) -> tuple[aioftp.Code, list[str]]:
        """aioftp's own fails on a line like "100 users are online", and waits for ever on another protocol."""
        while True:
            code, rest = await self.parse_line()
            if code or self._lines:
                self._lines.append(code + rest)
                if not re.match(r"[1-6][0-9][0-9]([- ]|$)", self._lines[0]):
                    raise NotFtp("it is not FTP")
                if code == self._lines[0][:3] and rest[:1] in ("", " "):
                    break
            if len(self._lines) > MAX_ANSWER_LINES:
                raise NotFtp(f"it has more than {MAX_ANSWER_LINES} lines")
        self.last, self._lines = (code, [line.removeprefix(code) for line in self._lines]), []
        self._answers += 1
        if not self.logged_in and self._answers > _MAX_ANSWERS_TO_A_LOGIN:
            raise NotFtp("the login never ends")
        return self.last

    @classmethod
    def parse_ls_date(cls, s: str, *, now: object = None) -> str:
        """Towline has no use for it, and the month may be in any language."""
        return ""

    def close(self) -> None:
        """At once, where a TLS goodbye could wait on a dead line."""
        if self._stream is None:
            self._sock.close()
        else:
            self._stream.writer.transport.abort()
