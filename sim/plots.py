"""Signals over time, with matplotlib. It needs no screen, and changes no global style."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

from blocks.native import Vector
from blocks.support.errors import KernelinkError
from blocks.support.files import PathLike, replacing
from sim.panels import Panel, envelope

OKABE_ITO = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442")
BINS = 4000


def draw(title: str, time: Vector, panels: Sequence[Panel], clock: str = "time") -> Figure:
    if not panels or not len(time):
        raise KernelinkError("there are no samples to plot")
    heights = [1.0 + (len(panel.curves) > 1 and i < 2) for i, panel in enumerate(panels)]
    figure = Figure(figsize=(11, 1.2 + 1.3 * sum(heights)), dpi=130, layout="constrained")
    column = figure.subplots(len(panels), sharex=True, squeeze=False, height_ratios=heights)[:, 0]
    for axes, (curves, unscored) in zip(column, panels, strict=True):
        shown = []
        for i, values in enumerate(curves.values()):
            held = np.mean(values[1:] == values[:-1]) > 0.8 if len(values) > 1 else False
            style = {"color": OKABE_ITO[i], "linewidth": 1.5 if i == 0 and len(curves) > 1 else 0.9}
            shown += axes.plot(
                *_thinned(time, values), drawstyle="steps-post" if held else "default", **style
            )
        labels = list(curves)
        if unscored:
            band = axes.axvspan(time[0], time[min(unscored, len(time) - 1)], color="0.92", zorder=0)
            if axes is column[0]:
                shown, labels = [*shown, band], [*labels, "not scored"]
        legend = axes.legend(shown, labels, loc="upper left", bbox_to_anchor=(1.005, 1), frameon=False)
        for text in legend.get_texts():
            text.set_parse_math(False)
        axes.margins(x=0)
        axes.grid(alpha=0.3)
    column[0].set_title(title, parse_math=False)
    column[-1].set_xlabel(clock)
    return figure


def picture_format(path: PathLike) -> str:
    suffix = Path(path).suffix.lower().removeprefix(".")
    if suffix not in FigureCanvasBase.get_supported_filetypes():
        raise KernelinkError(
            f"cannot tell the kind of picture from the name {path}: end it in .png, .svg or .pdf"
        )
    return suffix


def save(figure: Figure, path: PathLike) -> None:
    with replacing(path) as file:
        figure.savefig(file, format=picture_format(path))


def _thinned(time: Vector, values: Vector) -> tuple[Vector, Vector]:
    if len(values) <= 2 * BINS:
        return time, values
    starts, low, high = envelope(values, BINS)
    return np.repeat(time[starts], 2), np.column_stack([low, high]).ravel()
