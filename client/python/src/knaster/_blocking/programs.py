# Generated from ../_asynchronous by `tools/sdk/python stubs`. Do not edit.
"""The calls that compile and run programs."""

from collections.abc import Iterable, Mapping, Sequence

from typing_extensions import Unpack

from .._data.dispatch import BufferSource, DispatchPlan, DispatchResult, DispatchStep, ProgramSource, program_fields
from .._data.programs import CompileProgramResult
from .._options import CallOptions, ChangeOptions, ImageChange, make_request_id
from .._wire.decoding import decode
from .session import Session


class ProgramCalls:
    _session: Session

    def compile_program(
        self,
        program: ProgramSource,
        *,
        with_cuda_source: bool = False,
        with_ptx: bool = False,
        keep: str | None = None,
        **options: Unpack[ChangeOptions],
    ) -> CompileProgramResult:
        """Checks a program and compiles it into the cache. `keep` makes it an image."""
        fields = {"program": program_fields(program), "with_cuda_source": with_cuda_source, "with_ptx": with_ptx}
        reply = self._session.read_and_keep("CompileProgram", keep, options, **fields)
        return decode(CompileProgramResult, reply)

    def dispatch(
        self,
        steps: DispatchStep | ProgramSource | Iterable[DispatchStep | ProgramSource],
        buffers: Mapping[str, BufferSource],
        *,
        download: str | Sequence[str] = (),
        keep: Mapping[str, str] | None = None,
        changes: Mapping[str, ImageChange] | None = None,
        until_zero: str | None = None,
        max_passes: int | None = None,
        in_place: bool = False,
        loop_budget: int | None = None,
        request_id: str | None = None,
        **options: Unpack[CallOptions],
    ) -> DispatchResult:
        """Runs programs over named buffers, once or again and again until the buffer `until_zero` is all zeros.

        An array is converted to the type that its program declares, and bytes go as they are. `download` names the
        buffers to send back, and `keep` maps buffers to the images that they become. `changes` has the conditions and
        the retention of the image that a buffer changes.
        """
        plan = DispatchPlan(steps)
        repeat = {"until_zero": until_zero, "max_passes": max_passes}
        may_change = bool(keep) or plan.may_change(buffers)
        reply = self._session.read(
            "Dispatch",
            options,
            **plan.fields(buffers, download, keep or {}, changes or {}),
            repeat=None if until_zero is None and max_passes is None else repeat,
            in_place=in_place,
            loop_budget=loop_budget,
            request_id=make_request_id(request_id, self._session.attempts) if may_change else None,
        )
        return plan.result(reply)
