"""Models learned from data: plain arrays in and out."""

from blocks.models.lssvm import LSSVM
from blocks.models.metrics import fit_percent, rmse
from blocks.models.narx import ExtrapolationWarning, NarxModel, load
from blocks.models.reduced import ReducedLSSVM
from blocks.models.tuned import TunedLSSVM

__all__ = [
    "LSSVM",
    "ExtrapolationWarning",
    "NarxModel",
    "ReducedLSSVM",
    "TunedLSSVM",
    "fit_percent",
    "load",
    "rmse",
]
