"""Checked conversions from what users pass to the arrays that travel."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Set
from typing import Any, Generic, TypeAlias, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._errors import InvalidArgumentError

Element = TypeVar("Element", bound=np.generic)

Ids: TypeAlias = NDArray[Any]
"""Ids in a result: uint32, or with `format="names"` an array of `str` objects."""

IdsLike: TypeAlias = int | str | np.integer[Any] | NDArray[Any] | Iterable[int] | Iterable[str]
"""One id or name, or an array or a list of either."""


def to_array(values: Any, dtype: DTypeLike, what: str) -> NDArray[Any]:
    """Converts without wrapping or dropping a fraction, and copies only if the type differs."""
    wanted = np.dtype(dtype)
    if isinstance(values, (Iterator, Set)):
        values = list(values)
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InvalidArgumentError(f"{what} is not an array: {error}") from None
    if array.dtype == wanted:
        return array
    if array.size == 0:
        return np.empty(array.shape, wanted)
    if array.dtype.kind == "f" and wanted.kind == "u" and not isinstance(values, np.ndarray):
        # NumPy makes floats of a list in which only some integers need 64 unsigned bits.
        array = np.array(values, dtype=object)
    if array.dtype.kind not in "biufO":
        raise InvalidArgumentError(f"{what} must hold numbers, but holds {array.flat[0]!r}")
    try:
        if wanted.kind in "iu":
            _check_fit(array, wanted, what)
        return array.astype(wanted)
    except InvalidArgumentError:
        raise
    except (TypeError, ValueError) as error:
        raise InvalidArgumentError(f"{what} must hold only numbers: {error}") from None


def _check_fit(array: NDArray[Any], wanted: np.dtype[Any], what: str) -> None:
    limits = np.iinfo(wanted)
    if array.dtype.kind in "biu" and limits.min <= int(array.min()) and int(array.max()) <= limits.max:
        return
    with np.errstate(invalid="ignore"):
        exact = array.astype(np.float64) if array.dtype.kind == "f" else array
        fits = np.asarray((exact >= limits.min) & (exact < limits.max + 1) & (exact % 1 == 0))
    if not fits.all():
        place = int(np.argmin(fits))
        raise InvalidArgumentError(
            f"{what}[{place}] is {array.flat[place]}, but must be a whole number from {limits.min} to {limits.max}"
        )


def to_column(values: Any, dtype: DTypeLike, what: str, width: int = 1) -> NDArray[Any]:
    """A flat array or, for a column of tuples, one of shape (n, width), which may be given flat."""
    array = to_array(values, dtype, what)
    if array.size == 0 or (array.ndim <= 1 and array.size % width == 0):
        return array.reshape(-1 if width == 1 else (-1, width))
    if array.shape[1:] == (width,):
        return array.reshape(-1) if width == 1 else array
    expected = "(n,)" if width == 1 else f"(n, {width})"
    raise InvalidArgumentError(f"{what} has the shape {array.shape}, but must have {expected}")


def as_bytes(array: NDArray[Any]) -> memoryview:
    """The elements in C order and little-endian, without a copy if they already are."""
    if array.dtype.hasobject:
        raise InvalidArgumentError("an array of Python objects has no bytes to send; give it a numeric dtype")
    return np.ascontiguousarray(array, array.dtype.newbyteorder("<")).reshape(-1).view(np.uint8).data


def to_ids(values: Any, what: str) -> Ids:
    values = np.atleast_1d(values) if hasattr(values, "__array__") else as_list(values)
    if len(values) and isinstance(values[0], str):
        return np.asarray(values, dtype=object)
    if len(values) and isinstance(values[0], (bool, np.bool_)):
        raise InvalidArgumentError(f"{what} holds booleans, not ids; np.flatnonzero turns a mask into ids")
    return to_column(values, np.uint32, what)


class _ArrayField(Generic[Element]):
    """A dataclass field that converts what it is given. It is empty by default."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    @overload
    def __get__(self, holder: None, owner: type) -> tuple[()]: ...
    @overload
    def __get__(self, holder: object, owner: type) -> NDArray[Element]: ...
    def __get__(self, holder: object, owner: type) -> Any:
        return () if holder is None else vars(holder)[self._name]


class Column(_ArrayField[Element]):
    """Takes any array or list of numbers, and holds a checked array."""

    def __init__(self, dtype: type[Element], width: int = 1) -> None:
        self.dtype = dtype
        self._width = width

    def __set__(self, holder: object, values: ArrayLike | None) -> None:
        vars(holder)[self._name] = to_column(() if values is None else values, self.dtype, self._name, self._width)


class IdsColumn(_ArrayField[Any]):
    """Takes ids or names, and holds `Ids`."""

    def __set__(self, holder: object, values: IdsLike) -> None:
        vars(holder)[self._name] = to_ids(values, self._name)


def as_list(items: object) -> list[Any]:
    """Of an iterable, or of one item, which may be a `str`."""
    return list(items) if isinstance(items, Iterable) and not isinstance(items, str) else [items]
