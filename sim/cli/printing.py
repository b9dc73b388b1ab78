"""Results on standard output, remarks on standard error."""

import json
import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from sim.scores import Score

json_option = click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")


def remark(text: str) -> None:
    click.echo(text, err=True)


def print_json(content: Any) -> None:
    def plain(value: Any) -> Any:
        if hasattr(value, "_asdict") or isinstance(value, dict):
            return {
                key: plain(each)
                for key, each in (value if isinstance(value, dict) else value._asdict()).items()
            }
        if isinstance(value, list | tuple):
            return [plain(each) for each in value]
        return None if isinstance(value, float) and not math.isfinite(value) else value

    click.echo(json.dumps(plain(content), indent=2))


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> None:
    """The first columns are text, set left; the rest are figures, set right."""
    lines = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    click.echo()
    for line in lines:
        cells = (
            cell.ljust(widths[i]) if i < text_columns else cell.rjust(widths[i])
            for i, cell in enumerate(line)
        )
        click.secho("  ".join(cells).rstrip(), bold=line is header)


def percent(fit: float) -> str:
    return "undefined" if math.isnan(fit) else f"{fit:.2f}" if fit > -1e4 else f"{fit:.2g}"


def print_scores(scores: Sequence["Score"]) -> None:
    if scores:
        rows = [(s.signal, s.horizon, f"{s.start}:{s.stop}", percent(s.fit), f"{s.rmse:.4g}") for s in scores]
        print_table(("signal", "horizon", "samples", "FIT %", "RMSE"), rows, text_columns=2)
