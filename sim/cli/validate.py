"""`kernelink validate`"""

from typing import Any

import click

from sim.cli.printing import json_option, print_json, print_scores
from sim.cli.record import read_record, record_options


@click.command()
@click.argument("model_file", metavar="MODEL")
@click.argument("data")
@record_options
@click.option(
    "--init", type=click.IntRange(min=1), help="Measured outputs to start from, which are not scored."
)
@click.option(
    "--horizon", type=click.IntRange(min=1), default=1, help="Steps ahead to predict, beside the free run."
)
@json_option
def validate(
    model_file: str,
    data: str,
    inputs: Any,
    outputs: Any,
    init: int | None,
    horizon: int,
    as_json: bool,
    **reading: Any,
) -> None:
    """Score MODEL on the record in DATA. The columns default to those that it was fitted on."""
    from blocks.models import load
    from sim.scores import scores

    model = load(model_file)
    width = model.dynamics_.inputs
    record = read_record(data, inputs or model.names_[:width], outputs or model.names_[width:], **reading)
    init = init or model.dynamics_.depth
    estimates = {
        "free run": model.simulate(record.u, record.y[:init]),
        "one-step" if horizon == 1 else f"{horizon}-step": model.predict(record.u, record.y, horizon),
    }
    figures = [
        s
        for label, each in estimates.items()
        for s in scores(record.output_names, label, record.y, each, init)
    ]
    if as_json:
        print_json({"scores": figures})
    else:
        print_scores(figures)
