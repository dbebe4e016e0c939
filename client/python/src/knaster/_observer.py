"""Passes what happens during a call on to its callbacks and progress bars."""

from typing import Any

from ._data.saturation import IterationProgress, ProgramOutput
from ._extras import import_extra
from ._options import Progress, RuleOptions
from ._wire.decoding import decode_message


class Observer:
    def __init__(self, options: RuleOptions) -> None:
        progress = options.get("progress")
        self._bars = _Bars() if progress is True else None
        self._on_progress = self._bars.show_bytes if self._bars else progress
        self._on_iteration = options.get("on_iteration")
        self._on_output = options.get("on_output")
        self.handed_over = False
        """The caller has had or given something that another attempt would repeat."""
        self.begin_attempt(None)

    def begin_attempt(self, total_to_send: int | None) -> None:
        self._total_to_send = total_to_send
        self._sent = 0
        self._texts: dict[str, list[str]] = {}

    def sent(self, size: int) -> None:
        self._sent += size
        self.received(0, None)

    def received(self, size: int, total: int | None) -> None:
        if callable(self._on_progress):
            self._on_progress(
                Progress(sent=self._sent, total_to_send=self._total_to_send, received=size, total_to_receive=total)
            )

    def event(self, event: Any) -> None:
        if event.HasField("output"):
            output = decode_message(ProgramOutput, event.output)
            if output.replace:
                self._texts.pop(output.file, None)
            self._texts.setdefault(output.file, []).append(output.text)
            if self._on_output:
                self.handed_over = True
                self._on_output(output)
        elif event.HasField("progress"):
            iteration = decode_message(IterationProgress, event.progress)
            if self._bars:
                self._bars.show_iteration(iteration)
            if self._on_iteration:
                self.handed_over = True
                self._on_iteration(iteration)

    def output(self) -> str:
        return "".join(self._texts.get("", ()))

    def files(self) -> dict[str, str]:
        return {file: "".join(pieces) for file, pieces in self._texts.items() if file}

    def close(self) -> None:
        if self._bars:
            self._bars.close()


class _Bars:
    """A bar for each direction that moves much, and one for iterations."""

    _WORTH_A_BAR = 1 << 20

    def __init__(self) -> None:
        self._tqdm = import_extra("tqdm.auto").tqdm
        self._bars: dict[str, Any] = {}

    def show_bytes(self, progress: Progress) -> None:
        for label, done, total in (
            ("sending", progress.sent, progress.total_to_send),
            ("receiving", progress.received, progress.total_to_receive),
        ):
            if (total or done) > self._WORTH_A_BAR:
                self._advance(label, done, unit="B", unit_scale=True, unit_divisor=1024).total = total

    def show_iteration(self, report: IterationProgress) -> None:
        self._advance("iterations", report.iteration).set_postfix(
            rows=report.rows, classes=report.classes, refresh=False
        )

    def _advance(self, label: str, done: int, **style: object) -> Any:
        if label not in self._bars:
            self._bars[label] = self._tqdm(desc=label, **style)
        bar = self._bars[label]
        bar.update(done - bar.n)
        return bar

    def close(self) -> None:
        for bar in self._bars.values():
            bar.close()
