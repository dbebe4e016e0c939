"""The client and the handles of `knaster`, with every call a coroutine. All other types are shared."""

from ._asynchronous.client import Client, connect, local
from ._asynchronous.egraphs import EGraphImage
from ._asynchronous.graphs import GraphImage
from ._asynchronous.images import BufferImage, Image, ProgramImage
from ._asynchronous.problems import ProblemImage
from ._asynchronous.regions import RegionsImage

__all__ = [
    "BufferImage",
    "Client",
    "EGraphImage",
    "GraphImage",
    "Image",
    "ProblemImage",
    "ProgramImage",
    "RegionsImage",
    "connect",
    "local",
]
