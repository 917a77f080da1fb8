"""Towline's download engine. `await towline.download(url, directory)` is the short way in."""

from towline.errors import DownloadError, ErrorKind, InvalidInput

__all__ = ["DownloadError", "ErrorKind", "InvalidInput", "download"]
__version__ = "0.3.0"

# The command line imports this package for its light modules, and must not pay for aiohttp or typing.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from towline.library import download
else:

    def __getattr__(name):
        if name != "download":
            raise AttributeError(f"module 'towline' has no attribute {name!r}")
        from towline.library import download

        return download
