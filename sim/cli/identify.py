"""`kernelink identify`"""

from typing import Any

import click

from sim.cli.printing import json_option, print_json, print_scores, remark
from sim.cli.record import read_record, record_options


@click.command()
@click.argument("data")
@record_options
@click.option("-o", "--output", metavar="FILE", required=True, help="Where to save the model (.npz).")
@json_option
def identify(data: str, output: str, as_json: bool, **reading: Any) -> None:
    """Fit a model to the record in DATA."""
    from blocks.models import NarxModel
    from blocks.support.files import check_outputs
    from sim.scores import scores

    check_outputs([output], [data])
    record = read_record(data, **reading)
    model = NarxModel().fit(record.u, record.y, names=record.input_names + record.output_names, dt=record.dt)
    model.save(output)
    remark(f"Wrote the model to {output}")
    depth = model.dynamics_.depth
    figures = scores(
        record.output_names, "free run", record.y, model.simulate(record.u, record.y[:depth]), depth
    )
    if as_json:
        print_json({"scores": figures})
    else:
        print_scores(figures)
