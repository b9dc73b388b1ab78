"""Files of named arrays: MAT and npz."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from blocks.support.errors import DataError
from sim.data.table import Column, Data

_NUMERIC_CLASSES = ("double", "single", "int", "uint", "logical")


def read_npz(path: Path) -> Data:
    def member(name: str) -> np.ndarray | None:
        try:
            return archive[name]
        except ValueError as error:
            if "allow_pickle" not in str(error):
                raise
            return None

    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        return _from_variables(path, {name: member(name) for name in archive.files})


def read_mat(path: Path) -> Data:
    from scipy.io import loadmat, matlab

    with path.open("rb") as file:
        if matlab.matfile_version(file)[0] < 2:
            variables = loadmat(file, simplify_cells=True)
            return _from_variables(path, {k: v for k, v in variables.items() if not k.startswith("__")})
    try:
        import h5py
    except ImportError:
        raise DataError(
            'MAT v7.3 files need h5py; run pip install ".[mat73]" in the Kernelink clone'
        ) from None

    def load(node: Any) -> object:
        kind = node.attrs.get("MATLAB_class", b"double")
        kind = kind.decode() if isinstance(kind, bytes) else kind
        if isinstance(node, h5py.Group):
            fields = {name: load(child) for name, child in node.items() if not name.startswith("#")}
            return fields if kind == "struct" or node.name == "/" else None
        if kind == "char" or node.attrs.get("MATLAB_empty"):  # an empty array stores its shape as data
            return ""
        if h5py.check_ref_dtype(node.dtype):
            return [load(node.file[reference]) for reference in node[()].flat]
        return node[()].T if kind.startswith(_NUMERIC_CLASSES) else None  # HDF5 holds the transpose

    with h5py.File(path, "r") as root:
        return _from_variables(path, load(root))


def _from_variables(path: Path, variables: object) -> Data:
    data = Data(str(path), {})
    unread = []
    for name, array in _leaves("", variables):
        if array.dtype.kind not in "biuf" or array.ndim > 2:
            if array.dtype.kind not in "US":  # text is a label, which nobody misses
                unread.append(name)
        elif array.size == 1:
            data.scalars[name] = float(array.item())
        elif array.size and array.ndim == 1:
            data.columns[name] = Column(array.astype(np.float64))
        elif array.size:
            channels = array.T if array.shape[0] >= array.shape[1] else array  # time is the longer side
            data.columns |= {f"{name}.{i}": Column(c.astype(np.float64)) for i, c in enumerate(channels)}
    left_out = f"Left out, being no real vector or matrix: {', '.join(unread)}" if unread else ""
    if not data.columns:
        raise DataError(f"it holds no signal; save signals as numeric vectors. {left_out}".removesuffix(". "))
    if unread:
        data.notes.append(f"{left_out}.")
    return data


def _leaves(name: str, value: object) -> Iterator[tuple[str, np.ndarray]]:
    """The arrays inside structs, cells and record arrays, under dotted names."""
    if isinstance(value, np.ndarray) and value.dtype.names:
        plain = type(value) is np.ndarray and not value.dtype.hasobject  # not a MATLAB object's handle
        value = {field: value[field] for field in value.dtype.names} if plain else None
    if isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype == object):
        value = dict(enumerate(value if isinstance(value, list) else value.flat))
    if isinstance(value, Mapping):
        for key, child in value.items():
            yield from _leaves(f"{name}.{key}" if name else key, child)
    else:
        yield name, np.squeeze(np.asarray(value))
