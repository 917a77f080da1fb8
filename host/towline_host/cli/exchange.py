"""`towline export` and `towline import`."""

import argparse
import sys

from towline_host import text_files
from towline_host.cli import output, wording
from towline_host.cli.add import report_problems
from towline_host.cli.arguments import full_path
from towline_host.cli.client import Client
from towline_host.cli.output import FAILED, OK, CommandFailed


def export(arguments: argparse.Namespace) -> int:
    client, pieces, offset = Client.connect(), [], 0
    while offset is not None:
        page = client.call("export", packages=arguments.package, offset=offset)
        pieces.append(page["text"])
        offset = page["next"]
    text = "".join(pieces)
    if arguments.file == "-":
        sys.stdout.buffer.write(text.encode())
    else:
        try:
            with open(arguments.file, "wb" if arguments.force else "xb") as file:
                file.write(text.encode())
        except FileExistsError:
            raise CommandFailed(f"{arguments.file} exists; --force replaces it") from None
        except OSError as error:
            raise CommandFailed(f"cannot write {arguments.file}: {error.strerror}") from None
    if masked := sum('"url": ' in line and "***" in line for line in text.split("\n")):
        output.complain(f"secret parts were left out of {wording.counted(masked, 'link')}, which will not work as is")
    return OK


def import_queue(arguments: argparse.Namespace) -> int:
    text = text_files.read_text(arguments.file)
    options = {"directory": full_path(arguments.dir), "paused": arguments.paused, "again": arguments.again}
    added = Client.connect().call("import", text=text, **options)
    report_problems(added)
    if count := added["need_links"]:
        output.complain(f"a fresh link is needed for {wording.counted(count, 'download')}: towline retry ID --link URL")
    output.result(arguments, added, f"Imported {wording.counted(added['count'], 'download')}.")
    return FAILED if added["rejected"] else OK
