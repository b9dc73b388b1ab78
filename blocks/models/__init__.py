"""Models learned from data: plain arrays in and out."""

from blocks.models.lssvm import LSSVM
from blocks.models.metrics import fit_percent, rmse
from blocks.models.narx import NarxModel, load

__all__ = ["LSSVM", "NarxModel", "fit_percent", "load", "rmse"]
