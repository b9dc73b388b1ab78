"""`kernelink identify`"""

from typing import Any

import click

from sim.cli.printing import json_option, print_json, remark
from sim.cli.record import read_record, record_options


def _numbers(context: click.Context, option: click.Parameter, text: str | None) -> int | list[int] | None:
    """`3` is a number; `1,2,5` and `3,` are lists."""
    try:
        return (
            None
            if text is None
            else [int(n) for n in text.rstrip(",").split(",")]
            if "," in text
            else int(text)
        )
    except ValueError:
        raise click.BadParameter(f"write a whole number, or a list such as 1,2,5, not {text!r}") from None


@click.command()
@click.argument("data")
@record_options
@click.option("-o", "--output", metavar="FILE", required=True, help="Where to save the model (.npz).")
@click.option("--effort", type=float, default=1.0, show_default=True, help="Scales the time of the search.")
@click.option("--seed", type=int, default=0, show_default=True, help="Seed of the search.")
@click.option("--method", default="auto", metavar="arx|lssvm|refined", help="Keep to one kind of model.")
@click.option("--input-lags", callback=_numbers, metavar="N|LIST", help="How many, or which: 0,1,2.")
@click.option("--output-lags", callback=_numbers, metavar="N|LIST", help="How many, or which: 1,2,5.")
@click.option("--delay", callback=_numbers, metavar="N|LIST", help="The first lag of all inputs, or of each.")
@click.option(
    "--kernel", metavar="TEXT", help="An LS-SVM with this kernel, such as 'Linear() + Gaussian(2)'."
)
@click.option("-C", "C", type=float, help="An LS-SVM with this C.")
@click.option("--basis", metavar="N|exact", help="An LS-SVM with this many support vectors.")
@click.option("--keep-outliers", is_flag=True, help="Fit spikes in the outputs too.")
@json_option
def identify(
    data: str, output: str, kernel: str | None, basis: str | None, as_json: bool, **options: Any
) -> None:
    """Fit a model to the record in DATA. Whatever is not set is chosen from the data."""
    from blocks.kernels import parse_kernel
    from blocks.models import NarxModel
    from blocks.support.files import check_outputs

    check_outputs([output], [data])
    model = NarxModel(
        kernel=parse_kernel(kernel) if kernel else None,
        basis=int(basis) if basis and basis.isdigit() else basis,
    )
    model.set_params(**{name: options.pop(name) for name in model.get_params(deep=False) if name in options})
    record = read_record(data, **options)
    model.fit(
        record.u, record.y, input_names=record.input_names, output_names=record.output_names, dt=record.dt
    )
    model.save(output)
    if as_json:
        print_json(model.report_)
    else:
        click.echo(model.summary())
    remark(f"Wrote the model to {output}")
