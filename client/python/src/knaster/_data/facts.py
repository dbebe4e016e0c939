"""The rows of a table that egglog has declared, to and from typed columns."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._columns import as_bytes, to_array
from .._errors import DataLossError, InvalidArgumentError
from .._wire.decoding import column, decode
from .._wire.joining import Reply
from .info import ImageResult
from .saturation import MatchColumn, typed_values

FactColumn: TypeAlias = NDArray[Any] | Iterable[int | float | str | None]
"""A value for each row: integers, floats, booleans, strings, or None for unit."""

# For each type of a column, the types of the values that it takes.
_TAKES = {
    "i64": {"i64"},
    "f64": {"f64", "i64"},
    "bool": {"bool"},
    "string": {"string"},
    "unit": {"unit"},
    "class": {"i64"},
}
# In this order, since a bool is also an int. NumPy's longer floats would lose digits, and have no type.
_VALUE_TYPES: tuple[tuple[tuple[type, ...], str], ...] = (
    ((bool, np.bool_), "bool"),
    ((np.timedelta64,), "timedelta64"),
    ((int, np.integer), "i64"),
    ((float, np.float32, np.float16), "f64"),
    ((str,), "string"),
    ((type(None),), "unit"),
)
_EXACT_IN_F64 = 2**53


@dataclass(kw_only=True, eq=False)
class DownloadedFacts(ImageResult):
    """A table's arguments, and then a function's value or a constructor's class."""

    columns: list[MatchColumn]
    rows: int
    arrays: list[NDArray[Any]] = field(repr=False)
    """For each column, its value in each row. A class is its id, a string a `str` object, and unit None."""

    @property
    def types(self) -> list[str]:
        """What `upload_facts` takes together with `arrays`."""
        return [heading.type for heading in self.columns]


def downloaded_facts(reply: Reply) -> DownloadedFacts:
    result = decode(DownloadedFacts, reply, arrays=[])
    cells = column(reply.columns, "values", np.uint64)
    if cells.size != result.rows * len(result.columns):
        raise DataLossError(f"the reply has {cells.size} values for {result.rows} rows")
    strings = np.array(reply.message.strings[:], dtype=object)
    for place, kind in enumerate(result.types):
        result.arrays.append(typed_values(cells[place * result.rows : (place + 1) * result.rows], kind, strings))
    return result


class FactUpload:
    """Columns of one length, which become the fields of a request once their types are known."""

    def __init__(self, columns: Iterable[FactColumn], rows: int | None) -> None:
        # Nothing tells whether a matrix holds rows or columns.
        if not isinstance(columns, Iterable) or isinstance(columns, (np.ndarray, Mapping, str)):
            raise InvalidArgumentError(
                f"columns must be a list of columns, not {type(columns).__name__}; for an array of rows, list(array.T)"
            )
        self._arrays = [_as_array(values, f"columns[{place}]") for place, values in enumerate(columns)]
        self._held = [_types_in(array) for array in self._arrays]
        self.width = len(self._arrays)
        self._rows = rows if rows is not None else len(self._arrays[0]) if self._arrays else 0
        for place, array in enumerate(self._arrays):
            if len(array) != self._rows:
                raise InvalidArgumentError(f"columns[{place}] has the length {len(array)}, but must have {self._rows}")

    def own_types(self) -> list[str] | None:
        """None if a column is an empty list, which has no type."""
        if not all(self._held):
            return None
        return [_type_for(held, f"columns[{place}]") for place, held in enumerate(self._held)]

    def fields(self, types: Sequence[str]) -> dict[str, Any]:
        if isinstance(types, str) or len(types) != self.width:
            raise InvalidArgumentError(f"there are {self.width} columns, but the types are {types!r:.200}")
        strings: list[str] = []
        values = []
        for place, (array, held, kind) in enumerate(zip(self._arrays, self._held, types, strict=True)):
            if kind not in _TAKES:
                raise InvalidArgumentError(f"types[{place}] is {kind!r}, but must be one of {', '.join(_TAKES)}")
            if self._rows == 0:
                continue
            if foreign := held - _TAKES[kind]:
                raise InvalidArgumentError(f"columns[{place}] holds {min(foreign)} values, but its type is {kind}")
            values.append(as_bytes(_cells(array, held, kind, strings, f"columns[{place}]")))
        names = [f"VALUE_TYPE_{kind.upper()}" for kind in types]
        return {"types": names, "rows": self._rows, "values": values, "strings": strings}


def _as_array(values: Any, what: str) -> NDArray[Any]:
    if isinstance(values, np.ma.MaskedArray) and np.any(values.mask):
        raise InvalidArgumentError(f"{what} has masked values, but a table has no missing ones")
    if hasattr(values, "__array__"):
        array = np.asarray(values)
    elif isinstance(values, Iterable) and not isinstance(values, (str, bytes)):
        # As objects, since NumPy would make floats of large integers, and strings of a mixed list.
        array = np.fromiter(values, dtype=object)
    else:
        raise InvalidArgumentError(f"{what} must be an array or a list, not {type(values).__name__}")
    if array.ndim != 1:
        raise InvalidArgumentError(f"{what} has the shape {array.shape}, but must have (n,)")
    return array


def _types_in(array: NDArray[Any]) -> set[str]:
    """A value that no column takes counts by the name of its class."""
    classes = set(map(type, array.tolist())) if array.dtype == object else {array.dtype.type}
    return {next((kind for bases, kind in _VALUE_TYPES if issubclass(c, bases)), c.__name__) for c in classes}


def _type_for(held: set[str], what: str) -> str:
    for kind, taken in _TAKES.items():
        if held <= taken:
            return kind
    raise InvalidArgumentError(
        f"{what} holds {' and '.join(sorted(held))} values, but must hold numbers, booleans, strings or None alone"
    )


def _cells(array: NDArray[Any], held: set[str], kind: str, strings: list[str], what: str) -> NDArray[Any]:
    """8 bytes for each value. New strings are appended to `strings`."""
    match kind:
        case "i64":
            return to_array(array, np.int64, what)
        case "f64":
            return _exact_floats(array, what) if "i64" in held else array.astype(np.float64, copy=False)
        case "class":
            return to_array(array, np.uint32, what).astype(np.uint64)
        case "bool":
            return array.astype(np.uint64)
        case "string":
            return _places(array.tolist(), strings)
    return np.zeros(len(array), np.uint64)


def _exact_floats(array: NDArray[Any], what: str) -> NDArray[np.float64]:
    try:
        floats = array.astype(np.float64)
    except OverflowError:
        raise InvalidArgumentError(f"{what} has an integer that is too large for an f64") from None
    for place in np.flatnonzero(np.isfinite(floats) & (np.abs(floats) >= _EXACT_IN_F64)):
        if int(array[place]) != int(floats[place]):
            raise InvalidArgumentError(f"{what}[{place}] is {array[place]}, which no f64 holds exactly")
    return floats


def _places(texts: list[str], strings: list[str]) -> NDArray[np.uint64]:
    """Each step loops in C, and a dict is faster than NumPy's sort of strings."""
    places = dict(zip(dict.fromkeys(texts), itertools.count(len(strings))))
    strings.extend(places)
    return np.fromiter(map(places.__getitem__, texts), np.uint64, len(texts))
