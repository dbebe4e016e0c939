"""A linked C program, in the few terms that the analyses need."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path


class Error(Exception):
    """Something that the user can put right."""


@dataclass(frozen=True, order=True)
class Location:
    file: Path
    line: int
    # In bytes, from 1. It is 0 where only the line is known.
    column: int = 0


class Op(Enum):
    CONSTANT = auto()
    PARAMETER = auto()
    # These four are addresses: of a variable, of a struct's field, and of anything that arithmetic reaches.
    GLOBAL = auto()
    LOCAL = auto()
    FIELD = auto()
    ELEMENT = auto()
    # Control passes the declaration of the LOCAL that is the operand.
    DECLARE = auto()
    LOAD = auto()
    # Operands: the value and the address.
    STORE = auto()
    CALL = auto()
    RETURN = auto()
    # A cast, arithmetic or a choice: the result is made of the operands.
    COMBINE = auto()
    # A comparison or a branch: nothing of the operands is left in the result.
    TEST = auto()


@dataclass(eq=False)
class Value:
    op: Op
    operands: list[Value] = field(default_factory=list)
    # A pointer, or a struct in registers, which may hold one.
    is_pointer: bool = False
    is_void: bool = False
    # Of a variable or the struct of a FIELD, as the source spells it.
    name: str = ""
    # Of a FIELD. None where the struct is not seen through its declared fields: a union, or one passed in registers.
    index: int | None = None
    location: Location | None = None
    # Those that a CALL may reach.
    callees: list[Function] = field(default_factory=list)


@dataclass(eq=False)
class Block:
    instructions: list[Value] = field(default_factory=list)
    successors: list[Block] = field(default_factory=list)


@dataclass(eq=False)
class Function:
    name: str
    # One that the files only declare has no blocks, and no location worth the name.
    location: Location = Location(Path(), 1)
    blocks: list[Block] = field(default_factory=list)
    parameters: list[Value] = field(default_factory=list)
    # How many parameters come before those of the source: one where a struct is returned through memory.
    hidden_parameters: int = 0
    is_exported: bool = False
    is_address_taken: bool = False

    def instructions(self) -> Iterator[Value]:
        for block in self.blocks:
            yield from block.instructions


@dataclass
class Program:
    # Those with a body.
    functions: list[Function] = field(default_factory=list)
    # (a global, a global whose address is in its initialiser)
    initial_pointers: list[tuple[Value, Value]] = field(default_factory=list)
