"""`towline doctor`."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

import towline
from towline.errors import InvalidInput
from towline_host import edition, folders, settings
from towline_host.cli import output, wording
from towline_host.cli.output import FAILED, OK, CommandFailed
from towline_host.diagnosis import Finding, bridges, daemon, places, tools


def doctor(arguments: argparse.Namespace) -> int:
    findings = []
    try:
        for finding in _examine(Path(folders.state_folder())):
            findings.append(finding)
            if not arguments.json:
                _show(finding)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise CommandFailed(f"Cannot read {error.filename}: {error.strerror}. Make it yours again.") from None
    faults, warnings = (sum(finding.level == level for finding in findings) for level in ("fault", "warning"))
    summary = f"{wording.counted(faults, 'fault')}, {wording.counted(warnings, 'warning')}."
    output.result(arguments, [finding._asdict() for finding in findings], summary)
    return FAILED if faults else OK


def _examine(state: Path) -> Iterator[Finding]:
    yield Finding("ok", "Towline", f"{towline.__version__} in {edition.ROOT}, on Python {sys.version.split()[0]}")
    yield from places.check_state(state)
    file = Path(folders.settings_file())
    try:
        current = settings.load(file)
    except InvalidInput as error:
        yield Finding("fault", "Settings", str(error), "Mend the file, or run `towline config KEY --reset`.")
    else:
        yield Finding("ok", "Settings", str(file) if file.exists() else f"The defaults, since there is no {file}")
        yield from places.check_downloads(current)
        yield from tools.check(current)
    yield from (of_daemon := list(daemon.check(state)))
    yield from bridges.check(state, daemon_works=all(finding.level != "fault" for finding in of_daemon))


def _show(finding: Finding) -> None:
    level = finding.level.upper() if finding.level == "fault" else finding.level
    lead = f"{level:<8} {finding.subject:<15} "
    output.paragraph(lead, finding.text)
    if finding.cure:
        output.paragraph(" " * len(lead), f"Cure: {finding.cure}")
