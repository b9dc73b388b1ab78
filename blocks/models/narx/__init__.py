"""NarxModel: `model` is its face, `identify` its fit, and `dynamics` what runs."""

from blocks.models.narx.model import ExtrapolationWarning, NarxModel, load

__all__ = ["ExtrapolationWarning", "NarxModel", "load"]
