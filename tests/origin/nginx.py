"""A real nginx, with and without TLS, for tests and the benchmark."""

import contextlib
import subprocess
from dataclasses import dataclass
from pathlib import Path

import trustme

from tests.support import free_port, need, wait_for_port

_CONFIG = """
daemon off; master_process off; pid {home}/pid; error_log {home}/errors;
events {{ worker_connections 1024; }}
http {{
    log_format bytes '$body_bytes_sent';
    access_log {home}/sent bytes;
    client_body_temp_path {home}; proxy_temp_path {home}; fastcgi_temp_path {home};
    uwsgi_temp_path {home}; scgi_temp_path {home};
    limit_conn_zone $binary_remote_addr zone=client:1m;
    sendfile on;
    default_type application/octet-stream;
    server {{
        listen {host}:{http};
        listen {host}:{https} ssl;
        ssl_protocols TLSv1.2 TLSv1.3;
        ssl_certificate {home}/server.pem; ssl_certificate_key {home}/server.pem;
        root {home}/www;
        {extra}
    }}
}}
"""


@dataclass
class Nginx:
    home: Path
    host: str
    ports: dict

    @property
    def authority(self):
        return self.home / "ca.pem"

    def url(self, name, scheme="http"):
        return f"{scheme}://{self.host}:{self.ports[scheme]}/{name}"

    def put(self, name, content):
        path = self.home / "www" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            file.writelines(content.pieces())
        return path

    def take_bytes_sent(self):
        log = self.home / "sent"
        total = sum(map(int, log.read_text().split()))
        log.write_text("")
        return total


@contextlib.contextmanager
def nginx(home, extra="", host="127.0.0.1", prefix=()):
    """`prefix` is a command to run it under, such as `ip netns exec NAME`."""
    home.mkdir(parents=True)
    server, authority = Nginx(home, host, {"http": free_port(), "https": free_port()}), trustme.CA()
    authority.cert_pem.write_to_path(server.authority)
    authority.issue_cert(host).private_key_and_cert_chain_pem.write_to_path(home / "server.pem")
    (home / "nginx.conf").write_text(_CONFIG.format(home=home, host=host, extra=extra, **server.ports))
    with subprocess.Popen([*prefix, need("nginx"), "-e", home / "errors", "-c", home / "nginx.conf"]) as process:
        try:
            wait_for_port(server.ports["http"], host)
            yield server
        finally:
            process.kill()
