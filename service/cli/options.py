"""What the commands share: options, settings and one-line errors."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from store.settings import Settings

DataDir = Annotated[
    Path | None, typer.Option(help="Where uploads, results and Redis's files live.")
]


@contextmanager
def settings_from(**options: object) -> Iterator["Settings"]:
    """The settings, with errors shown as one line. Options reach children by the environment."""
    from pydantic import ValidationError

    from store.errors import Refusal, StartupError
    from store.settings import Settings

    os.umask(0o077)
    for name, value in options.items():
        if value is not None:
            os.environ[f"SIGFACTOR_{name.upper()}"] = str(value)
    try:
        settings = Settings()
    except ValidationError as error:
        wrong = (f"SIGFACTOR_{str(e['loc'][0]).upper()}: {e['msg']}" for e in error.errors())
        raise SystemExit("\n".join(wrong)) from None
    try:
        yield settings
    except (StartupError, OSError) as error:
        raise SystemExit(str(error)) from None
    except Refusal as error:
        raise SystemExit(error.detail) from None
