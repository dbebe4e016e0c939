"""Each RPC as a call of the SDK. A request's fields become its keyword arguments."""

import base64
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import python_json as convert
from python_json import Json, to_json

import knaster

# The fields that have one meaning in every request, as the SDK's keyword arguments.
_COMMON: dict[str, Callable[[Any], Json]] = {
    "additions": lambda fields: {"additions": convert.egraph(fields)},
    "change": lambda fields: convert.change(**fields),
    "data": lambda text: {"data": base64.b64decode(text)},
    "egraph": lambda fields: {"egraph": convert.egraph(fields)},
    "filter": lambda fields: {"kinds": convert.kinds(fields)},
    "format": lambda name: {"format": convert.format_of(name)},
    "id_format": lambda name: {"format": convert.format_of(name)},
    "keep": lambda fields: {"keep": fields.pop("name"), **convert.change(**fields.pop("change", {})), **fields},
    "limits": dict,
    "repeat": dict,
    "scheduler": lambda fields: {"scheduler": convert.scheduler(fields)},
    "witness_format": lambda name: {"witness_format": convert.format_of(name)},
}


def _within(field: str, reply: Json) -> Json:
    """The SDK's downloads have the contents' fields as their own."""
    return {"image": reply.pop("image"), "statistics": reply.pop("statistics"), field: reply}


def _with_node_set(reply: Json) -> Json:
    return reply | {"nodes": {"ids": reply["nodes"], "bitset": reply["bitset"]}}


def _convert(fields: Json, **conversions: Callable[[Any], Any]) -> Json:
    return {name: conversions[name](value) if name in conversions else value for name, value in fields.items()}


class Calls:
    def __init__(self, client: Any, wait: Callable[[Any], Any], options: Json) -> None:
        self._client = client
        self._wait = wait
        self._options = options

    def make(self, rpc: str, request: Json) -> Any:
        arguments: Json = {}
        for name, value in request.items():
            arguments |= _COMMON[name](value) if name in _COMMON else {name: value}
        return getattr(self, re.sub(r"(?<=[a-z])(?=[A-Z])", "_", rpc).lower())(**arguments)

    def _result(self, call: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        return self._wait(call(*arguments, **keywords, **self._options))

    def _json(self, call: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        return to_json(self._result(call, *arguments, **keywords))

    def _receipt(self, call: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        return to_json(self._result(call, *arguments, **keywords).receipt)

    def check(self) -> Any:
        self._result(self._client.check_health)
        return {}

    def get_info(self) -> Any:
        return self._json(self._client.info)

    def list_workspaces(self) -> Any:
        return {"workspaces": self._json(self._client.list_workspaces)}

    def list_images(self, **rest: Any) -> Any:
        return {"images": self._json(self._client.list_images, **rest)}

    def list_calls(self) -> Any:
        return {"calls": self._json(self._client.list_calls)}

    def cancel_call(self, id: str) -> Any:
        self._result(self._client.cancel_call, id)
        return {}

    def get_image(self, name: str, renew: bool = False) -> Any:
        image = self._client.image(name)
        return {"image": self._json(image.renew if renew else image.describe)}

    def fork_image(self, source: str, **rest: Any) -> Any:
        return self._receipt(self._client.image(source).fork, **rest)

    def delete_image(self, name: str, **rest: Any) -> Any:
        return self._json(self._client.image(name).delete, **rest)

    def set_retention(self, name: str, **rest: Any) -> Any:
        return self._json(self._client.image(name).set_retention, **rest)

    def export_image(self, name: str) -> Any:
        return self._json(self._client.image(name).export)

    def import_image(self, **rest: Any) -> Any:
        return self._receipt(self._client.import_image, **rest)

    def upload_buffer(self, **rest: Any) -> Any:
        return self._receipt(self._client.upload_buffer, **rest)

    def download_buffer(self, name: str) -> Any:
        return self._json(self._client.buffer(name).download)

    def upload_egraph(self, **rest: Any) -> Any:
        return self._receipt(self._client.upload_egraph, **rest)

    def download_egraph(self, name: str, **rest: Any) -> Any:
        return _within("egraph", self._json(self._client.egraph(name).download, **rest))

    def add_rows(self, name: str, **rest: Any) -> Any:
        return self._json(self._client.egraph(name).add_rows, **rest)

    def canonicalize(self, name: str, merges: Json | None = None, **rest: Any) -> Any:
        pairs = None if merges is None else knaster.ClassPairs(**merges)
        return self._json(self._client.egraph(name).canonicalize, pairs, **rest)

    def find_equivalences(self, name: str, **rest: Any) -> Any:
        return self._json(self._client.egraph(name).find_equivalences, **rest)

    def compact_unions(self, pairs: Json, **rest: Any) -> Any:
        return self._json(self._client.compact_unions, knaster.ClassPairs(**pairs), **rest)

    def apply_rewrites(self, name: str, rewrites: Json, **rest: Any) -> Any:
        return self._json(self._client.egraph(name).apply_rewrites, knaster.Rewrites(**rewrites), **rest)

    def find_representatives(self, name: str, **rest: Any) -> Any:
        return self._json(self._client.egraph(name).find_representatives, **rest)

    def test_equality(self, name: str, pairs: Json) -> Any:
        return self._json(self._client.egraph(name).test_equality, knaster.ClassPairs(**pairs))

    def look_up_rows(self, name: str, **rest: Any) -> Any:
        return self._json(self._client.egraph(name).look_up_rows, **rest)

    def list_classes(self, name: str, **rest: Any) -> Any:
        return self._json(self._client.egraph(name).list_classes, **rest)

    def _egraph_or_client(self, name: str) -> Any:
        return self._client.egraph(name) if name else self._client

    def extract(self, name: str = "", options: Json | None = None, format: str = "ids", **rest: Any) -> Any:
        keywords = vars(convert.extraction(options or {}))
        reply = self._json(self._egraph_or_client(name).extract, format=format, **keywords, **rest)
        return _within("extraction", reply)

    def _run_rules(self, call: Callable[..., Any], /, with_progress: bool = False, **rest: Any) -> Any:
        iterations: list[knaster.IterationProgress] = []
        reply = self._json(call, on_iteration=iterations.append if with_progress else None, **rest)
        return reply | {"iterations": to_json(iterations)}

    def run_egglog(self, sources: list[Json], name: str = "", **rest: Any) -> Any:
        rest = _convert(rest, files=lambda files: dict(map(convert.input_file, files)))
        program = [knaster.EgglogSource(**source) for source in sources]
        return self._run_rules(self._egraph_or_client(name).run_egglog, program=program, **rest)

    def saturate(self, name: str = "", **rest: Any) -> Any:
        rest = _convert(
            rest, terms=convert.terms, rules=convert.rules, until=convert.pattern, extract=convert.extraction
        )
        return self._run_rules(self._egraph_or_client(name).saturate, **{"extract": False, "format": "ids", **rest})

    def saturate_batch(self, name: str = "", **rest: Any) -> Any:
        rest = _convert(rest, problems=convert.problems, rules=convert.rules, extract=convert.extraction)
        batch = self._result(self._egraph_or_client(name).saturate_batch, **{"problems": [], **rest})
        return to_json(batch) | {"results": [convert.batch_result(result) for result in batch]}

    def search(self, name: str = "", pattern: Json | None = None, text: str = "", **rest: Any) -> Any:
        facts = text if pattern is None else convert.pattern(pattern)
        found = self._result(self._egraph_or_client(name).search, facts, **rest)
        cells = {"texts": [text for row in found.rows for text in row]} if rest.get("as_text") else {"rows": found.rows}
        return to_json(found) | to_json(cells) | {"arrays": None}

    def upload_facts(self, name: str, types: Sequence[str] = (), values: Sequence[list[Any]] = (), **rest: Any) -> Any:
        kinds = [kind.removeprefix("VALUE_TYPE_").lower() for kind in types]
        columns = list(map(convert.fact_column, kinds, values))
        return self._json(self._client.egraph(name).upload_facts, columns=columns, types=kinds, **rest)

    def download_facts(self, name: str, table: str) -> Any:
        facts = self._result(self._client.egraph(name).download_facts, table)
        return to_json(facts) | {"values": to_json([array.tolist() for array in facts.arrays]), "arrays": None}

    def upload_graph(self, graph: Json, **rest: Any) -> Any:
        return self._receipt(self._client.upload_graph, graph=knaster.Graph(**graph), **rest)

    def download_graph(self, name: str, **rest: Any) -> Any:
        return _within("graph", self._json(self._client.graph(name).download, **rest))

    def step(self, name: str, frontier: Json, **rest: Any) -> Any:
        nodes = convert.node_set(frontier, self._client)
        return _with_node_set(self._json(self._client.graph(name).step, nodes, **rest))

    def reach(self, name: str, sources: Json, **rest: Any) -> Any:
        nodes = convert.node_set(sources, self._client)
        return _with_node_set(self._json(self._client.graph(name).reach, nodes, **rest))

    def find_path(self, name: str, sources: Json, **rest: Any) -> Any:
        return self._json(self._client.graph(name).find_path, convert.node_set(sources, self._client), **rest)

    def batch_reach(self, name: str, **rest: Any) -> Any:
        return self._json(self._client.graph(name).batch_reach, **rest)

    def edit_graph(self, name: str, **rest: Any) -> Any:
        edges = {which: knaster.EdgeList(**rest[which]) for which in ("add", "remove") if which in rest}
        return self._json(self._client.graph(name).edit, **rest | edges)

    def explode(self, rules: Json, **rest: Any) -> Any:
        return self._json(self._client.explode, knaster.ExplodeRules(**rules), **rest)

    def upload_problem(self, problem: Json, **rest: Any) -> Any:
        return self._receipt(self._client.upload_problem, problem=knaster.DataflowProblem(**problem), **rest)

    def download_problem(self, name: str, **rest: Any) -> Any:
        return _within("problem", self._json(self._client.problem(name).download, **rest))

    def solve(self, name: str, witness_format: str = "ids", **rest: Any) -> Any:
        pairs = {which: knaster.NodeFacts(**rest[which]) for which in ("seeds", "explain") if which in rest}
        return self._json(self._client.problem(name).solve, witness_format=witness_format, **rest | pairs)

    def upload_regions(self, regions: Json, **rest: Any) -> Any:
        return self._receipt(self._client.upload_regions, regions=knaster.Regions(**regions), **rest)

    def download_regions(self, name: str) -> Any:
        return _within("regions", self._json(self._client.regions(name).download))

    def sort_regions(self, source: Json, **rest: Any) -> Any:
        return self._json(self._client.sort_regions, convert.region_source(source), **rest)

    def cluster_regions(self, source: Json) -> Any:
        return self._json(self._client.cluster_regions, convert.region_source(source))

    def merge_regions(self, source: Json, **rest: Any) -> Any:
        return self._json(self._client.merge_regions, convert.region_source(source), **rest)

    def compile_program(self, program: Json, **rest: Any) -> Any:
        return self._json(self._client.compile_program, convert.program_source(program), **rest)

    def download_program(self, name: str) -> Any:
        return _within("program", self._json(self._client.program(name).download))

    def dispatch(self, steps: list[Json], buffers: list[Json], **rest: Any) -> Any:
        sources, download, keep, changes = {}, [], {}, {}
        for buffer in buffers:
            name = buffer.pop("name")
            sources[name] = _take_source(buffer)
            if buffer.pop("download", False):
                download.append(name)
            if "keep" in buffer:
                keep[name] = buffer.pop("keep")
            changes[name] = convert.change(**buffer)
        call = self._client.dispatch
        return self._json(
            call, map(convert.step, steps), sources, download=download, keep=keep, changes=changes, **rest
        )


def _take_source(buffer: Json) -> Any:
    if "data" in buffer:
        return base64.b64decode(buffer.pop("data"))
    if "zero_bytes" in buffer:
        return knaster.Zeros(buffer.pop("zero_bytes"), np.uint8)
    return knaster.ImageColumn(**buffer.pop("column")) if "column" in buffer else buffer.pop("resident")
