"""Compiles C files with clang, reads their IR with llvmlite, and links them into one Program."""

from __future__ import annotations

import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

import llvmlite.binding as llvm

from c_dataflow.ir_text import Line, ModuleText, field_of, symbols_in
from c_dataflow.program import Block, Error, Function, Location, Op, Program, Value

# Unoptimised, so that every variable has a place in memory and every assignment a line.
_CLANG_FLAGS = ("-S", "-emit-llvm", "-g", "-O0", "-w", "-fno-discard-value-names", "-Xclang", "-disable-llvm-passes")
_OPS = {
    "alloca": Op.LOCAL,
    "getelementptr": Op.ELEMENT,
    "load": Op.LOAD,
    "store": Op.STORE,
    "call": Op.CALL,
    "invoke": Op.CALL,
    "ret": Op.RETURN,
    **dict.fromkeys(("icmp", "fcmp", "br", "switch", "indirectbr", "callbr", "unreachable"), Op.TEST),
}
_PRIVATE = (llvm.Linkage.internal, llvm.Linkage.private)
# What the compiler and glibc call the functions of the C library.
_ALIAS = re.compile(r"llvm\.(mem(?:cpy|move|set))\..*|__isoc\d\d_(.*)")

# The types of the result and of the parameters.
Signature = tuple[str, ...]


def read_program(files: Sequence[Path], flags: Sequence[str] = ()) -> Program:
    linker = _Linker()
    for file in {file.resolve(): None for file in files}:
        _Unit(file, _compile(file, flags), linker).read()
    linker.resolve_indirect_calls()
    return linker.program


def _compile(file: Path, flags: Sequence[str]) -> str:
    if not file.is_file():
        raise Error(f"there is no file {file}")
    command = ["clang", *flags, *_CLANG_FLAGS, "-o", "-", "-x", "c", str(file)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode != 0:
        raise Error(f"clang cannot compile {file}:\n{done.stderr.rstrip()}")
    return done.stdout


class _Linker:
    """LLVM's own linker would merge structs of the same layout, and rename the static functions."""

    def __init__(self) -> None:
        self.program = Program()
        self.functions: dict[str, Function] = {}
        self.globals: dict[str, Value] = {}
        self.weak: set[Function] = set()
        # With whether it takes further arguments.
        self.signatures: dict[Function, tuple[Signature, bool]] = {}
        self.indirect_calls: list[tuple[Value, Signature]] = []

    def resolve_indirect_calls(self) -> None:
        candidates = [item for item in self.signatures.items() if item[0].is_address_taken]
        for call, signature in self.indirect_calls:
            call.callees = [
                function
                for function, (fixed, is_variadic) in candidates
                if fixed == (signature[: len(fixed)] if is_variadic else signature)
            ] or [Function("a function pointer")]


def _may_point(value: llvm.ValueRef) -> bool:
    return value.type.type_kind in (llvm.TypeKind.pointer, llvm.TypeKind.struct)


class _Unit:
    def __init__(self, file: Path, text: str, linker: _Linker) -> None:
        self._file = file
        self._module = llvm.parse_assembly(text, llvm.create_context())
        self._text = ModuleText(text)
        self._linker = linker
        self._functions: dict[str, Function] = {}
        self._globals: dict[str, Value] = {}
        self._types = {variable: variable.global_value_type for variable in self._module.global_variables}

    def read(self) -> None:
        for source in self._module.functions:
            alias = _ALIAS.fullmatch(source.name)
            function = Function(alias[1] or alias[2] if alias else source.name)
            if source.linkage not in _PRIVATE:
                function = self._linker.functions.setdefault(source.name, function)
            self._functions[source.name] = function
            if function not in self._linker.signatures or not source.is_declaration:
                kind = source.global_value_type
                self._linker.signatures[function] = tuple(map(str, kind.elements)), kind.is_function_vararg
        self._read_globals()
        sources = (source for source in self._module.functions if not source.is_declaration)
        for source, (heading, lines) in zip(sources, self._text.definitions(), strict=True):
            self._define(source, heading, lines)

    def _read_globals(self) -> None:
        lines = {symbols_in(line)[0]: line for line in self._text.globals()}
        for source in self._module.global_variables:
            line = lines[source.name]
            # Sharing a string or a table would make aliases of all the pointers that it is ever assigned to.
            if " constant " in line.partition(' c"')[0] and len(symbols_in(line)) == 1:
                continue
            variable = Value(Op.GLOBAL, is_pointer=True, name=source.name)
            if source.linkage not in _PRIVATE:
                variable = self._linker.globals.setdefault(source.name, variable)
            self._globals[source.name] = variable
        for name, line in lines.items():
            for other in map(self._symbol, symbols_in(line)[1:]):
                if other.op is Op.GLOBAL and name in self._globals:
                    self._linker.program.initial_pointers.append((self._globals[name], other))

    def _symbol(self, name: str) -> Value:
        if name in self._functions:
            self._functions[name].is_address_taken = True
        return self._globals.get(name) or Value(Op.CONSTANT, is_pointer=True)

    def _define(self, source: llvm.ValueRef, heading: str, lines: Sequence[Line]) -> None:
        function, location = self._functions[source.name], self._text.location(heading) or Location(self._file, 1)
        is_weak = source.linkage not in (*_PRIVATE, llvm.Linkage.external)
        if not function.blocks:
            self._linker.program.functions.append(function)
        elif is_weak:
            return
        elif function not in self._linker.weak:
            places = " and ".join(f"{place.file}:{place.line}" for place in (function.location, location))
            raise Error(f"{function.name} is defined twice, at {places}; give the files of one program")
        (self._linker.weak.add if is_weak else self._linker.weak.discard)(function)
        function.location = location
        function.is_exported = source.linkage not in _PRIVATE
        function.hidden_parameters = int(" sret(" in heading)
        self._read_body(source, lines, function)

    def _read_body(self, source: llvm.ValueRef, lines: Sequence[Line], function: Function) -> None:
        values = {argument: Value(Op.PARAMETER, is_pointer=_may_point(argument)) for argument in source.arguments}
        function.parameters = list(values.values())
        blocks = {block: Block() for block in source.blocks}
        function.blocks = list(blocks.values())
        instructions = [(block, each) for theirs, block in blocks.items() for each in theirs.instructions]
        for _, instruction in instructions:
            values[instruction] = Value(_OPS.get(instruction.opcode, Op.COMBINE), is_pointer=_may_point(instruction))

        variables: dict[str, Value] = {}
        location = function.location
        for (block, instruction), line in zip(instructions, lines, strict=True):
            for register, metadata in line.declarations:
                if variable := variables.get(register):
                    variable.name, variable.location, is_parameter = self._text.variable(metadata)
                    if variable.name and not is_parameter:
                        block.instructions.append(Value(Op.DECLARE, [variable], location=variable.location))
            value = values[instruction]
            value.location = location = self._text.location(line.text) or location
            operands = []
            for operand in instruction.operands:
                if operand in blocks:
                    block.successors.append(blocks[operand])
                else:
                    operands.append(operand)
            if value.op is Op.CALL and operands[-1].name.startswith("llvm.threadlocal.address"):
                values[instruction] = self._constant(operands[0])
                continue
            if value.op is Op.CALL:
                value.is_void = instruction.type.type_kind == llvm.TypeKind.void
                self._find_callees(value, instruction, operands.pop(), operands)
            elif instruction.opcode == "select":
                del operands[0]
            value.operands = [values.get(operand) or self._constant(operand) for operand in operands]
            if value.op is Op.LOCAL:
                variables[line.register] = value
            elif value.op is Op.ELEMENT:
                _select_field(value, line.text)
            elif value.op in (Op.LOAD, Op.STORE):
                value.operands[-1] = _accessed(value.operands[-1], self._types.get(operands[-1]), instruction)
            block.instructions.append(value)

    def _find_callees(
        self, call: Value, instruction: llvm.ValueRef, callee: llvm.ValueRef, arguments: Sequence[llvm.ValueRef]
    ) -> None:
        if callee.value_kind == llvm.ValueKind.function:
            call.callees = [self._functions[callee.name]]
        elif callee.value_kind == llvm.ValueKind.inline_asm:
            call.callees = [Function("inline assembly")]
        else:
            self._linker.indirect_calls.append((call, tuple(str(each.type) for each in (instruction, *arguments))))

    def _constant(self, operand: llvm.ValueRef) -> Value:
        if operand.value_kind in (llvm.ValueKind.function, llvm.ValueKind.global_variable):
            return self._symbol(operand.name)
        if operand.value_kind == llvm.ValueKind.constant_expr:
            return self._constant_address(str(operand))
        return Value(Op.CONSTANT, is_pointer=_may_point(operand))

    def _constant_address(self, text: str) -> Value:
        symbols = symbols_in(text)
        if not symbols:
            return Value(Op.CONSTANT, is_pointer=text.startswith("ptr"))
        address = self._symbol(symbols[0])
        # The steps nest, so the last to open is the first to close.
        starts = [match.start() for match in re.finditer("getelementptr", text)]
        ends = [match.end() for match in re.finditer(r"\)", text)]
        for start, end in zip(reversed(starts), ends, strict=False):
            address = Value(Op.ELEMENT, [address], is_pointer=True)
            _select_field(address, text[start:end])
        return address


def _select_field(address: Value, text: str) -> None:
    if selected := field_of(text):
        address.op = Op.FIELD
        address.name, address.index = selected


def _accessed(address: Value, global_type: llvm.TypeRef | None, instruction: llvm.ValueRef) -> Value:
    """Spells out the steps that clang leaves out of the address of a load or a store."""
    if instruction.name.startswith("bf.load"):
        # Bit-fields share a word as an array's elements share a name: a write to one reads the others.
        return Value(Op.ELEMENT, [address], is_pointer=True)
    if address.op is Op.GLOBAL and global_type is not None:
        # A global struct has the address of its first field. An access of another type takes in more.
        kind = global_type
        accessed = instruction.type if instruction.opcode == "load" else next(instruction.operands).type
        first = address
        while kind.is_struct and kind.name.startswith("struct.") and (fields := list(kind.elements)):
            first, kind = Value(Op.FIELD, [first], is_pointer=True, name=kind.name, index=0), fields[0]
        if kind == accessed:
            return first
    return address
