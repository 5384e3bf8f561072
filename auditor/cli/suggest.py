"""`auditor suggest`: print the plan that the dashboard would propose for a file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from auditor.cli.files import check_join_options, read_data
from auditor.cli.output import print_messages
from auditor.cli.program import showing_progress
from auditor.core.plan import Plan
from auditor.suggest.propose import propose


def print_proposal(
    data: Sequence[str], positive: Sequence[str], join: Path | None, **options: Any
) -> None:
    given = {name: value for name, value in options.items() if value not in ((), False)}
    reading = Plan().but(reading=given).reading
    check_join_options(join, reading, options)
    with showing_progress("Reading"):
        table = read_data(data, reading, join)
        proposal = propose(table, positive)
    click.echo(proposal.plan.but(reading=reading).to_json().encode(), nl=False)
    sections = {
        "How the file was read": (table.description, *table.notes),
        "Reasons": proposal.reasons,
        "Open questions": proposal.questions,
    }
    for title, lines in sections.items():
        print_messages([f"{title}:", *(f"- {line}" for line in lines)])
