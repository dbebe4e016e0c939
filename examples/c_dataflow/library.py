"""What is assumed of functions without a body, and where input comes from and must not go."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from c_dataflow.program import Error, Function, Value


@dataclass(frozen=True)
class Place:
    """The result or some arguments of a call. For a pointer it means the memory pointed to."""

    function: str
    # From 1, or 0 for the result.
    argument: int
    and_later: bool = False

    @staticmethod
    def parse(text: str) -> Place:
        match = re.fullmatch(r"([^:\s]+):(?:return|([1-9][0-9]{0,3})(\+)?)", text)
        if match is None:
            raise Error(f"{text!r} is none of FUNCTION:return, FUNCTION:N and FUNCTION:N+, where N counts from 1")
        return Place(match[1], int(match[2] or 0), bool(match[3]))

    def among(self, arguments: Sequence[Value], function: Function) -> Sequence[Value]:
        first = self.argument - 1 + function.hidden_parameters
        return arguments[first : None if self.and_later else first + 1]

    def of(self, call: Value, callee: Function) -> Sequence[Value]:
        if self.argument == 0:
            return call.operands[:1] if callee.hidden_parameters else [call]
        return self.among(call.operands, callee)


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _places(text: str) -> list[Place]:
    return [Place.parse(word) for word in text.split()]


SOURCES = _places(
    "getenv:return secure_getenv:return getchar:return getc:return fgetc:return gets:1 fgets:1 getline:1 getdelim:1 "
    "fread:1 read:2 pread:2 recv:2 recvfrom:2 scanf:2+ fscanf:3+"
)
INPUTS = _places("main:2+")
# By rule.
SINKS = {
    "command-injection": _places("system:1 popen:1 execl:1+ execlp:1+ execv:1+ execvp:1+ execve:1+"),
    "format-string": _places(
        "printf:1 vprintf:1 fprintf:2 vfprintf:2 dprintf:2 sprintf:2 vsprintf:2 snprintf:3 vsnprintf:3 syslog:2"
    ),
    "allocation-size": _places("malloc:1 calloc:1+ realloc:2 reallocarray:2+ aligned_alloc:2"),
    "copy-size": _places("memcpy:3 memmove:3 memset:3 strncpy:3 strncat:3 fread:2 fread:3 read:3 recv:3"),
}

# These copy a struct field by field, with its pointers.
BLOCK_COPIES = _names("memcpy memmove")
# The result points into the first argument.
RETURN_FIRST_ARGUMENT = _names(
    "memcpy memmove memset memchr realloc reallocarray gets fgets strcpy strncpy stpcpy strcat strncat strchr strrchr "
    "strstr strpbrk strtok strtok_r"
)
# (from, to). The arguments of any other function without a body flow into its result.
TRANSFERS = {
    name: (Place.parse(f"{name}:{source}"), Place.parse(f"{name}:{target}"))
    for names, source, target in (
        ("strcpy strncpy stpcpy strcat strncat memset", "2", "1"),
        ("sprintf vsprintf asprintf", "2+", "1"),
        ("snprintf vsnprintf", "3+", "1"),
        ("sscanf", "1", "3+"),
    )
    for name in names.split()
}
# The result is new memory, a handle, or a measure of what is already in memory.
RETURN_NO_INPUT = {
    *_names("malloc calloc aligned_alloc fopen open strlen strnlen strcmp strncmp memcmp"),
    *RETURN_FIRST_ARGUMENT,
    *(place.function for place in SOURCES),
}
