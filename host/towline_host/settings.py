"""settings.toml: its keys, reading it, and editing it without losing the user's comments."""

import dataclasses
import os
import re
import tomllib
from collections.abc import Container, Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

import platformdirs
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from towline.errors import InvalidInput
from towline.links import clean_url
from towline.options import MAX_CONNECTIONS_PER_HOST, Cleanup, Options, check_proxy
from towline.queue.timetable import parse_window
from towline.system import files
from towline.units import parse_rate, parse_size
from towline_host.text_files import read_text
from towline_host.validation import describe

_DEFAULT = Options()
_HIDDEN_LOGIN = "***@"
_KEY = re.compile(r"\s*([\w-]+)\s*[=:]")


def _number(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("give a number")
    return value


def _rate(value: object) -> object:
    return parse_rate(value) if isinstance(value, str) else _number(value)


def _size(value: object) -> object:
    return parse_size(value) if isinstance(value, str) else _number(value)


def _word(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _words(value: object) -> object:
    return re.findall(r"[^\s,]+", value) if isinstance(value, str) else value


def _windows(value: object) -> object:
    return [part.strip() for part in value.split(";") if part.strip()] if isinstance(value, str) else value


def _run_window(text: str) -> str:
    parse_window(text, limited=False)
    return text


def _limit_window(text: str) -> str:
    parse_window(text, limited=True)
    return text


def _host(text: str) -> str:
    """A host's name as it is compared, also from a pasted link."""
    if "*" in text:
        raise ValueError("name each host in full, without *")
    text = f"[{text}]" if text.count(":") > 1 and not re.search(r"[\[/]", text) else text
    return urlsplit(clean_url(text if "://" in text else f"https://{text}")).hostname or ""


def _path(text: str) -> str:
    if re.search(r"[\x00-\x1f]", text):
        raise ValueError("in double quotes a backslash starts an escape; write the path in 'single quotes'")
    return text


def _folder(text: str) -> str:
    if text and not os.path.isabs(os.path.expanduser(text)):
        raise ValueError("give the folder's full path")
    return _path(text)


def _no_setting_among(folders: object) -> object:
    """In TOML, a line that is added at the end of the file lands in the last table."""
    if isinstance(folders, dict) and (key := next((key for key in folders if key in Settings.model_fields), None)):
        raise ValueError(f"{key} is a setting, not a folder; move its line above [folders_by_type]")
    return folders


def _proxy(text: str) -> str:
    if _HIDDEN_LOGIN in text:
        raise ValueError("give the proxy's real login in place of ***")
    return check_proxy(text)


_Count = Annotated[int, BeforeValidator(_number)]
_Seconds = Annotated[float, BeforeValidator(_number), Field(gt=0, le=3600)]
_Path = Annotated[str, AfterValidator(_path)]
_Folder = Annotated[str, AfterValidator(_folder)]
_Extension = Annotated[str, AfterValidator(lambda text: text.lstrip("*.").lower())]
_Extensions = Annotated[tuple[_Extension, ...], BeforeValidator(_words)]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, str_strip_whitespace=True)

    download_folder: _Folder = ""
    folders_by_type: Annotated[dict[_Path, _Extensions], BeforeValidator(_no_setting_among)] = {}
    """Folders, full or beneath the download folder, and the extensions that go there."""
    watch_folder: _Folder = ""
    parallel_downloads: Annotated[_Count, Field(ge=1, le=64)] = _DEFAULT.parallel_downloads
    connections: Annotated[_Count, Field(ge=1, le=1024)] = _DEFAULT.connections
    connections_per_host: Annotated[_Count, Field(ge=1, le=MAX_CONNECTIONS_PER_HOST)] = _DEFAULT.connections_per_host
    speed_limit: Annotated[int, BeforeValidator(_rate), Field(ge=0)] = _DEFAULT.speed_limit
    retry_limit: Annotated[_Count, Field(ge=0, le=1000)] = _DEFAULT.retry_limit
    connect_timeout: _Seconds = _DEFAULT.connect_timeout
    stall_timeout: _Seconds = _DEFAULT.stall_timeout
    clicks_wait: bool = _DEFAULT.clicks_wait
    wait_for_network: bool = _DEFAULT.wait_for_network
    proxy: Annotated[str, AfterValidator(_proxy)] = _DEFAULT.proxy
    interface: Annotated[str, Field(max_length=256)] = _DEFAULT.interface
    insecure_hosts: Annotated[tuple[Annotated[str, AfterValidator(_host)], ...], BeforeValidator(_words)] = ()
    run_windows: Annotated[tuple[Annotated[str, AfterValidator(_run_window)], ...], BeforeValidator(_windows)] = ()
    limit_windows: Annotated[tuple[Annotated[str, AfterValidator(_limit_window)], ...], BeforeValidator(_windows)] = ()
    parallel_extractions: Annotated[_Count, Field(ge=1, le=16)] = _DEFAULT.parallel_extractions
    archive_cleanup: Annotated[Cleanup, BeforeValidator(_word)] = _DEFAULT.archive_cleanup
    seven_zip: _Path = _DEFAULT.seven_zip
    max_unpacked_size: Annotated[int, BeforeValidator(_size), Field(gt=0)] = _DEFAULT.max_unpacked_size

    @model_validator(mode="after")
    def _watches_no_downloads(self) -> Self:
        if self.watched and self.watched in [self.downloads, *map(self.type_folder, self.folders_by_type)]:
            raise ValueError("watch_folder: choose one that downloads do not go to, or a site could add its own links")
        return self

    @property
    def options(self) -> Options:
        values = {field.name: getattr(self, field.name) for field in dataclasses.fields(Options)}
        values["run_windows"] = tuple(parse_window(text, limited=False) for text in self.run_windows)
        values["limit_windows"] = tuple(parse_window(text, limited=True) for text in self.limit_windows)
        return Options(**values)

    @property
    def downloads(self) -> Path:
        return Path(os.path.expanduser(self.download_folder or platformdirs.user_downloads_dir()))

    @property
    def watched(self) -> Path | None:
        return Path(os.path.expanduser(self.watch_folder)) if self.watch_folder else None

    def type_folder(self, name: str) -> Path:
        return self.downloads / os.path.expanduser(name)

    def folder_for(self, file_names: Iterable[str]) -> Path:
        """A batch stays together: it goes to a type's folder only if all of its files are of that type."""
        names = [name.lower() for name in file_names] if self.folders_by_type else []
        for folder, extensions in self.folders_by_type.items():
            endings = tuple(f".{extension}" for extension in extensions)
            if all(name.endswith(endings) for name in names):
                return self.type_folder(folder)
        return self.downloads

    def shown(self) -> dict[str, Any]:
        return self.model_dump(mode="json") | {"proxy": re.sub(r"[^/]*@", _HIDDEN_LOGIN, self.proxy)}


def _text(path: Path) -> str:
    return read_text(str(path)) if os.path.lexists(path) else ""


def _parse(text: str, path: Path) -> Settings:
    try:
        return Settings.model_validate(tomllib.loads(text)) if text else Settings.model_construct()
    except tomllib.TOMLDecodeError as error:
        raise InvalidInput(f"{path}: {_syntax_problem(text, error)}") from None
    except ValidationError as error:
        raise InvalidInput(f"{path}: {describe(error)}") from None


def _line_at_fault(text: str, error: tomllib.TOMLDecodeError) -> int:
    number = re.search(r"at line (\d+)", str(error))
    return int(number[1]) - 1 if number else text.rstrip().count("\n")


def _without_broken_lines(text: str, keys: Container[str]) -> str:
    """So that setting a key mends a line such as `speed_limit = 2M`, which is not even TOML."""
    while True:
        try:
            tomllib.loads(text)
        except tomllib.TOMLDecodeError as error:
            lines = text.split("\n")
            if (key := _KEY.match(lines.pop(_line_at_fault(text, error)))) and key[1] in keys:
                text = "\n".join(lines)
                continue
        return text


def _syntax_problem(text: str, error: tomllib.TOMLDecodeError) -> str:
    """With the line's key but not its value, which may be a password."""
    line = text.split("\n")[_line_at_fault(text, error)]
    key = _KEY.match(line)
    hint = ""
    if "\N{NO-BREAK SPACE}" in line:
        hint = "; this line has a no-break space, so type its spaces again"
    elif "\\" in line:
        hint = "; write a path with backslashes in 'single quotes'"
    elif key and not re.search(r"""=\s*["'\[]""", line):
        hint = '; write key = value, with text in straight "quotes"'
    return f"{key[1]}: {error}{hint}" if key else f"{error}{hint}"


def load(path: Path) -> Settings:
    return _parse(_text(path), path)


def change(path: Path, values: Mapping[str, Any]) -> Settings:
    """Set keys, or with None restore their defaults. Nothing is written unless the result is valid.

    `folders_by_type.NAME` is the key of one of those folders.
    """
    import tomlkit
    import tomlkit.exceptions

    text = _without_broken_lines(original := _text(path), values)
    try:
        document = tomlkit.parse(text)
    except tomlkit.exceptions.TOMLKitError as error:
        _parse(original, path)  # Its message names the key.
        raise InvalidInput(f"{path}: {error}") from None
    for key, value in values.items():
        table, _, folder = key.partition(".")
        if table == "folders_by_type" and folder:
            folders = document.setdefault(table, tomlkit.table())
            if not isinstance(folders, dict):
                raise InvalidInput(f"{path}: {table} is not a table; reset it first")
            folders.pop(folder, None)
            folders.update({} if value is None else _checked(table, {folder: value}))
        elif value is not None:
            check_key(key)
            checked = _checked(key, value)
            document[key] = value if key in ("speed_limit", "max_unpacked_size") else checked
        elif document.pop(key, None) is None and text == original:
            check_key(key)
    text = tomlkit.dumps(document)
    settings = _parse(text, path)
    _write(path, text)
    return settings


def check_key(key: str) -> None:
    if key not in Settings.model_fields:
        import difflib

        name, has_value, _ = key.partition("=")
        close = difflib.get_close_matches(name.lower(), Settings.model_fields, 1)
        hint = f"; try {close[0]}{' VALUE' if has_value else ''}" if close else "; `towline config` shows them all"
        raise InvalidInput(f"{name[:60]}{has_value}: no such key{hint}")


def _checked(key: str, value: object) -> Any:
    try:
        # Alone, a watch folder would be compared with the default download folder.
        given = Settings.model_validate({"download_folder" if key == "watch_folder" else key: value})
    except ValidationError as error:
        raise InvalidInput(describe(error).replace("download_folder", key)) from None
    return given.download_folder if key == "watch_folder" else given.model_dump(mode="json")[key]


def _write(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        files.replace_whole(path, text.replace("\n", os.linesep).encode())
    except OSError as error:
        raise InvalidInput(f"cannot write {path}: {error.strerror}") from None
