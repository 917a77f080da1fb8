"""What to say to somebody who mistypes a command, or brings the habits of curl, wget or aria2.

A value that was not understood is never repeated, since it may be a password or a signed link.
"""

import difflib
import re

from towline_host.cli.grammar import COMMANDS

_SYNONYMS = {
    **dict.fromkeys(("download", "fetch"), "get"),
    **dict.fromkeys(("rm", "delete", "cancel"), "remove"),
    **dict.fromkeys(("settings", "set"), "config"),
    "ls": "list",
    "start": "queue start",
    "version": "--version",
}
_HABITS = {
    "-O --output-document --remote-name -J": "the file gets the server's name, or the one that you give with -o",
    "-c -C --continue --continue-at": "the same command again always resumes",
    "-L --location": "redirects are always followed",
    "-P --directory-prefix --output-dir": "-d gives the folder",
    "--input-file": "-i gives a list of links",
    "-s --silent --split": "-q prints only errors, and -x sets the number of connections",
    "-n --max-connection-per-server": "-x sets the number of connections",
    "-j -Z --parallel --max-concurrent-downloads": "the setting parallel_downloads says how many files run at once",
    "--max-download-limit --max-overall-download-limit": "--limit-rate limits the speed",
    "-u --user --http-user --http-password --http-passwd": "a login goes in ~/.netrc, or in the link",
    "-b --cookie --load-cookies": "write -H 'Cookie: name=value'",
    "-A -U --user-agent": "write -H 'User-Agent: ...'",
    "-e --referer": "write -H 'Referer: ...'",
    "-k --insecure --no-check-certificate --check-certificate": "the setting insecure_hosts exempts one host",
    "--proxy --all-proxy": "use the setting proxy, or the variable https_proxy",
    "-t --tries --retry --max-tries": "failures are retried by themselves, and the setting retry_limit says how often",
}


def unknown_command(word: str) -> str:
    if "://" in word or word.startswith("magnet:"):
        return "a command comes first: `towline get URL` downloads now, and `towline add URL` in the background"
    if word.startswith("-"):
        return "a command comes first, and then its options"
    close = difflib.get_close_matches(word.lower(), [*COMMANDS, *_SYNONYMS], 1)
    hint = f"; try `towline {_SYNONYMS.get(close[0], close[0])}`" if close else ""
    return f"there is no command {word.partition('?')[0][:40]!r}{hint}"


def unknown_arguments(command: str, words: list[str]) -> str:
    option = next((match[0] for word in words if (match := re.match(r"--[\w-]+|-\w", word))), None)
    if option is None and command == "config":
        return "write `towline config KEY VALUE`, with quotes around a value that has spaces"
    if option is None:
        return "too many arguments; put quotes around one that has spaces"
    habits = _HABITS.items() if command in ("get", "add") else ()
    hint = next((f": {hint}" for options, hint in habits if option in options.split()), "")
    return f"{command} has no option {option}{hint}"
