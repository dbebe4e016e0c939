"""Lets a request take the handle of either client in place of a name."""

from .._errors import InvalidArgumentError


class Named:
    """The handle of an image."""

    _name: str

    @property
    def name(self) -> str:
        return self._name


def name_of(image: object, what: str) -> str:
    if isinstance(image, Named):
        return image.name
    if isinstance(image, str):
        return image
    raise InvalidArgumentError(f"{type(image).__name__} cannot stand for {what}")
