"""Gets rid of finished files."""

import os
from collections.abc import Iterable


def dispose(paths: Iterable[str], *, trash: bool) -> str | None:
    """It blocks. Return what went wrong, as words to follow "the file"."""
    from send2trash import send2trash

    try:
        for path in filter(os.path.isfile, paths):
            (send2trash if trash else os.unlink)(path)
    except OSError as error:
        return f"cannot be {'moved to the trash' if trash else 'deleted'} ({error.strerror or error})"
    return None
