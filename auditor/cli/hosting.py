"""The options that say how the dashboard is served."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


def _option(flag: str, **settings: Any) -> Callable[[Any], Any]:
    """An option that an AUDITOR_ environment variable can set too."""
    variable = "AUDITOR_" + flag.strip("-").replace("-", "_").upper()
    return click.option(flag, envvar=variable, show_envvar=True, show_default=True, **settings)


OPTIONS = [
    _option(
        "--port", type=click.IntRange(1, 65535), help="By default, the first free one from 8501."
    ),
    _option("--host", default="127.0.0.1", help="The address to listen on."),
    _option("--allowed-host", multiple=True, help="A name that visitors may use. Repeatable."),
    _option("--base-path", help="The sub-path that a proxy serves the dashboard under."),
    _option("--samples-only", is_flag=True, help="Accept no uploads."),
    _option(
        "--max-upload-mb", type=click.IntRange(1, 2048), default=2048, help="Cap on a file's size."
    ),
    _option(
        "--max-resamples", type=click.IntRange(1, 100_000), default=10_000, help="Cap on resamples."
    ),
    _option(
        "--max-groups",
        type=click.IntRange(1),
        help="Cap on the levels of an audit's features and of their pairs. By default 2000 with "
        "--samples-only, and otherwise none.",
    ),
    _option(
        "--max-visitors",
        type=click.IntRange(1),
        help="Cap on tabs, open or kept. By default 20 with --allowed-host, and otherwise none.",
    ),
    _option(
        "--keep-minutes",
        type=click.FloatRange(0),
        default=30,
        help="How long a closed tab's work stays in memory.",
    ),
    _option("--no-browser", is_flag=True, help="Do not open a browser window."),
]


def hosting_options(command: Command) -> Command:
    for option in reversed(OPTIONS):
        command = option(command)
    return command
