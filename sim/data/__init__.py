"""Data files: text tables, workbooks, MAT and npz files, read into named columns."""

from sim.data.read import read_data
from sim.data.table import Data

__all__ = ["Data", "read_data"]
