"""The suite's JSON to and from the SDK's types. A field that nothing takes is a TypeError, which ends the agent."""

import base64
import dataclasses
import math
from collections.abc import Callable, Iterable
from typing import Any

import grpc
import numpy as np

import knaster

Json = dict[str, Any]

_FORMATS = {"PACKED": "ids", "NAMES": "names", "BITSET": "bitset", "ROWS": "bitset", "NONE": "count"}
_SCALARS = {"u32": np.uint32, "i32": np.int32, "u64": np.uint64, "f32": np.float32, "boolean": np.bool_}
_ENUM_PREFIXES: dict[tuple[type, str], str] = {
    (knaster.BufferDeclaration, "access"): "ACCESS_",
    (knaster.BufferDeclaration, "type"): "SCALAR_TYPE_",
    (knaster.DeviceInfo, "backend"): "BACKEND_",
    (knaster.ExtractionOptions, "model"): "COST_MODEL_",
    (knaster.ImageInfo, "residence"): "RESIDENCE_",
    (knaster.MatchColumn, "type"): "VALUE_TYPE_",
    (knaster.Node, "op"): "OP_",
    (knaster.Node, "type"): "SCALAR_TYPE_",
    (knaster.ParameterDeclaration, "type"): "SCALAR_TYPE_",
    (knaster.PlanStep, "way"): "PLAN_WAY_",
    (knaster.SaturationSummary, "stop_reason"): "STOP_REASON_",
    (knaster.SearchResult, "stop_reason"): "STOP_REASON_",
    (knaster.Statistics, "backend"): "BACKEND_",
    (knaster.StepResult, "method"): "STEP_METHOD_",
    (knaster.Witnesses, "moves"): "WITNESS_MOVE_",
}


def to_json(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        listed = (value.view(np.uint8) if value.dtype == bool else value).ravel().tolist()
        return to_json(listed) if value.dtype.kind == "f" else listed
    if dataclasses.is_dataclass(value):
        return {"terms" if f.name == "dag" else f.name: _field(value, f.name) for f in dataclasses.fields(value)}
    if isinstance(value, (list, tuple)):
        return [to_json(item) for item in value]
    if isinstance(value, dict):
        return {key: to_json(item) for key, item in value.items()}
    return "inf" if value == math.inf else value


def _field(holder: object, name: str) -> Any:
    value, prefix = getattr(holder, name), _ENUM_PREFIXES.get((type(holder), name))
    if name == "data" and isinstance(value, np.ndarray):
        return base64.b64encode(value.data).decode()
    if prefix is None:
        return to_json(value)
    return [prefix + word.upper() for word in value] if isinstance(value, list) else prefix + value.upper()


def fact_column(kind: str, cells: list[Any]) -> list[Any]:
    return [float(cell) for cell in cells] if kind == "f64" else cells


def batch_result(result: knaster.BatchResult) -> Any:
    if result.error is None:
        return to_json(result)
    return {"error_code": grpc.StatusCode[result.error.code].value[0], "error_message": result.error.message}


def _made(kind: type, **parts: Callable[[Any], Any]) -> Callable[[Json], Any]:
    """Makes a dataclass. `parts` converts the fields that are not taken as they are."""

    def convert(name: str, value: Any) -> Any:
        if (kind, name) in _ENUM_PREFIXES:
            return value.removeprefix(_ENUM_PREFIXES[kind, name]).lower()
        return parts[name](value) if name in parts else value

    return lambda fields: kind(**{name: convert(name, value) for name, value in fields.items()})


def _each(convert: Callable[[Any], Any]) -> Callable[[Iterable[Any]], list[Any]]:
    return lambda items: [convert(item) for item in items]


def _spread(convert: Callable[..., Any]) -> Callable[[Json], Any]:
    return lambda fields: convert(**fields)


def _op_cost(cost: float | str = 0, **op: str | int) -> tuple[str | int, float]:
    return _spread(lambda name=None, number=None: number if name is None else name)(op), float(cost)


def _node_set(ids: Any = (), bitset: Any = None, buffer: str | None = None, *, client: Any) -> Any:
    if buffer is not None:
        return client.buffer(buffer)
    return ids if bitset is None else knaster.Bitset(bitset)


def node_set(fields: Json, client: Any) -> Any:
    return _node_set(**fields, client=client)


def format_of(name: str) -> str:
    return _FORMATS[name.rpartition("_")[2]]


def change(retention: Json | None = None, **conditions: Any) -> Json:
    return {**conditions, **(retention or {})}


def scalar(fields: Json) -> Any:
    ((kind, value),) = fields.items()
    return _SCALARS[kind](value)


_term_nodes = _each(_made(knaster.TermNode, f64=float))
_node_pairs = _each(_made(knaster.NodePair))
_query = _made(knaster.Query, equal=_node_pairs, different=_node_pairs)

size = _made(knaster.Size3)
egraph = _made(knaster.EGraph, rows=_made(knaster.Rows, cost=_each(float)), classes=_made(knaster.Classes))
terms = _made(knaster.Terms, nodes=_term_nodes, unions=_node_pairs)
pattern = _made(knaster.Pattern, nodes=_term_nodes, query=_query)
_problem = _made(knaster.BatchProblem, terms=terms, until=pattern)
problems = _each(_spread(lambda limits=None, **fields: _problem(fields | (limits or {}))))
rules = _each(_made(knaster.Rule, nodes=_term_nodes, query=_query, unions=_node_pairs, sets=_node_pairs))
extraction = _made(knaster.ExtractionOptions, op_costs=lambda costs: dict(map(_spread(_op_cost), costs)))
kinds = _spread(lambda allow_mask=0, allow_names=(): [allow_mask, *allow_names])
scheduler = _spread(lambda simple=None, back_off=None: None if back_off is None else knaster.BackOff(**back_off))
input_file = _spread(lambda name, text: (name, text))

_program = _made(
    knaster.Program,
    buffers=_each(_made(knaster.BufferDeclaration)),
    parameters=_each(_made(knaster.ParameterDeclaration)),
    workgroup_size=size,
    nodes=_each(_made(knaster.Node, value=_made(knaster.Scalar))),
)
program_source = _spread(lambda definition=None, image=None: image if definition is None else _program(definition))
step = _made(
    knaster.DispatchStep,
    program=program_source,
    parameters=lambda parameters: {name: scalar(value) for name, value in parameters.items()},
    grid=size,
)


@_spread
def region_source(regions: Json | None = None, image: str | None = None, buffers: Json | None = None) -> Any:
    if regions is not None:
        return knaster.Regions(**regions)
    return image if buffers is None else knaster.RegionBuffers(**buffers)
