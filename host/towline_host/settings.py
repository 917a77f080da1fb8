"""settings.toml: its keys, reading it, and editing it without losing the user's comments."""

import dataclasses
import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import platformdirs
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from towline.errors import InvalidInput
from towline.options import MAX_CONNECTIONS_PER_HOST, Options, check_proxy
from towline.units import parse_rate
from towline_host.validation import describe

_DEFAULT = Options()


def _rate(value: object) -> object:
    return parse_rate(value) if isinstance(value, str) else value


def _hosts(value: object) -> object:
    return re.findall(r"[^\s,]+", value) if isinstance(value, str) else value


def _folder(text: str) -> str:
    if text and not os.path.isabs(os.path.expanduser(text)):
        raise ValueError("give the folder's full path")
    return text


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    download_folder: Annotated[str, AfterValidator(_folder)] = ""
    parallel_downloads: Annotated[int, Field(ge=1, le=64)] = _DEFAULT.parallel_downloads
    connections: Annotated[int, Field(ge=1, le=1024)] = _DEFAULT.connections
    connections_per_host: Annotated[int, Field(ge=1, le=MAX_CONNECTIONS_PER_HOST)] = _DEFAULT.connections_per_host
    speed_limit: Annotated[int, BeforeValidator(_rate), Field(ge=0)] = _DEFAULT.speed_limit
    retry_limit: Annotated[int, Field(ge=0, le=1000)] = _DEFAULT.retry_limit
    connect_timeout: Annotated[float, Field(gt=0, le=3600)] = _DEFAULT.connect_timeout
    stall_timeout: Annotated[float, Field(gt=0, le=3600)] = _DEFAULT.stall_timeout
    clicks_wait: bool = _DEFAULT.clicks_wait
    proxy: Annotated[str, AfterValidator(check_proxy)] = _DEFAULT.proxy
    insecure_hosts: Annotated[tuple[str, ...], BeforeValidator(_hosts)] = _DEFAULT.insecure_hosts

    @property
    def options(self) -> Options:
        return Options(**{field.name: getattr(self, field.name) for field in dataclasses.fields(Options)})

    @property
    def downloads(self) -> Path:
        return Path(self.download_folder or platformdirs.user_downloads_dir()).expanduser()

    def shown(self) -> dict[str, Any]:
        return self.model_dump(mode="json") | {"proxy": re.sub(r"[^/]*@", "***@", self.proxy)}


def _text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise InvalidInput(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InvalidInput(f"{path} is not UTF-8 text; save it as UTF-8") from None


def _parse(text: str, path: Path) -> Settings:
    try:
        return Settings.model_validate(tomllib.loads(text)) if text else Settings.model_construct()
    except tomllib.TOMLDecodeError as error:
        raise InvalidInput(f"{path}: {error}") from None
    except ValidationError as error:
        raise InvalidInput(f"{path}: {describe(error)}") from None


def load(path: Path) -> Settings:
    return _parse(_text(path), path)


def change(path: Path, values: Mapping[str, Any]) -> Settings:
    """Set keys, or with None restore their defaults. Nothing is written unless the result is valid."""
    import tomlkit
    import tomlkit.exceptions

    try:
        given = Settings.model_validate({key: value for key, value in values.items() if value is not None})
        document = tomlkit.parse(_text(path))
    except ValidationError as error:
        raise InvalidInput(describe(error)) from None
    except tomlkit.exceptions.TOMLKitError as error:
        raise InvalidInput(f"{path}: {error}") from None
    for key, value in values.items():
        if value is not None:
            document[key] = value if key == "speed_limit" else getattr(given, key)
        elif document.pop(key, None) is None and key not in Settings.model_fields:
            raise InvalidInput(f"{key[:60]}: no such key")
    text = tomlkit.dumps(document)
    settings = _parse(text, path)
    try:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        draft = path.resolve().with_suffix(".new")
        draft.touch(0o600)  # A proxy's address may hold a password.
        draft.write_text(text, "utf-8")
        draft.replace(path.resolve())
    except OSError as error:
        raise InvalidInput(f"cannot write {path}: {error.strerror}") from None
    return settings
