"""The reader and the writer, against those of the `knaster` command."""

import gzip
import json
import subprocess
import tracemalloc
from pathlib import Path

import pytest
from support import COMMAND, MIB, ROOT

import knaster

DIVISION = (ROOT / "examples/division.json").read_bytes()
NODE = '"a": {"op": "a", "eclass": "A"}'
GOOD = {
    "example": DIVISION,
    "windows": b"\xef\xbb\xbf" + DIVISION.replace(b"\n", b"\r\n"),
    "gzip": gzip.compress(DIVISION),
    "empty": '{"nodes": {}, "root_eclasses": null, "class_data": null}',
    "numbers as ids": '{"nodes": {"1.50": {"op": 1e3, "eclass": 7, "children": [1.50]}}, "root_eclasses": [7]}',
    "costs and flags": """{"nodes": {"a": {"op": "λ\\u00e9\\n", "eclass": "A", "cost": null, "subsumed": true},
        "b": {"op": "", "eclass": "A", "cost": -2e-3, "children": null, "subsumed": null, "other": [1]}}}""",
    "classes without nodes": f"""{{"class_data": {{"D": {{"type": [1.0, "x y"]}}, "A": null}}, "root_eclasses": ["R"],
        "nodes": {{{NODE}}}}}""",
    "repeated keys": f"""{{"nodes": {{{NODE}}}, "root_eclasses": ["A"], "root_eclasses": ["B"],
        "nodes": {{"b": {{"op": "x", "op": "b", "eclass": "B", "children": ["b"], "children": ["a"]}}}}}}""",
}
BAD = {
    "no nodes": ('{"root_eclasses": []}', 'no "nodes"'),
    "a list": ('{"nodes": []}', "must be an object"),
    "cut off": (DIVISION[:-20], "not valid JSON"),
    "cut gzip": (gzip.compress(DIVISION)[:-20], "gzip"),
    "latin-1": (DIVISION.replace(b'"op": "x"', b'"op": "\xe9"'), "UTF-8"),
    "half a character": ('{"nodes": {"a": {"op": "\\ud800", "eclass": "A"}}}', "surrogate"),
    "node twice": (f'{{"nodes": {{{NODE}, {NODE}}}}}', "twice"),
    "no op": ('{"nodes": {"a": {"eclass": "A"}}}', 'node "a": "op" is missing'),
    "class as child": ('{"nodes": {"a": {"op": "a", "eclass": "A", "children": ["A"]}}}', "not classes"),
    "object as children": ('{"nodes": {"a": {"op": "a", "eclass": "A", "children": {}}}}', "must be a list"),
    "cost as text": ('{"nodes": {"a": {"op": "a", "eclass": "A", "cost": "1"}}}', "finite number"),
    "huge cost": ('{"nodes": {"a": {"op": "a", "eclass": "A", "cost": 1e999}}}', "finite number"),
    "NaN": ('{"nodes": {"a": {"op": "a", "eclass": "A", "cost": NaN}}}', "NaN"),
    "flag as number": ('{"nodes": {"a": {"op": "a", "eclass": "A", "subsumed": 1}}}', "true or false"),
}


def command(client: knaster.Client, *arguments: object) -> "subprocess.CompletedProcess[bytes]":
    line = [COMMAND, "--server", client.address, "--workspace", client.workspace, *map(str, arguments)]
    return subprocess.run(line, capture_output=True, check=False)


def saved(folder: Path, content: str | bytes) -> Path:
    (folder / "egraph.json").write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / "egraph.json"


def columns(egraph: knaster.EGraph) -> list[object]:
    arrays = [*vars(egraph.rows).values(), egraph.roots, egraph.op_names, egraph.classes.ids, egraph.classes.names]
    return [*map(list, arrays), [text and json.loads(text) for text in egraph.classes.data]]


@pytest.mark.parametrize("name", GOOD)
def test_both_read_and_write_the_same(client: knaster.Client, tmp_path: Path, name: str) -> None:
    path = saved(tmp_path, GOOD[name])
    assert command(client, "upload", path, "--as", "theirs").returncode == 0
    ours = client.upload_egraph("ours", knaster.EGraph.read_json(path)).download()
    assert columns(ours) == columns(client.egraph("theirs").download())
    assert json.loads(ours.to_json()) == json.loads(command(client, "download", "theirs", "-o", "-").stdout)


@pytest.mark.parametrize("name", BAD)
def test_both_refuse_the_same(client: knaster.Client, tmp_path: Path, name: str) -> None:
    content, message = BAD[name]
    path = saved(tmp_path, content)
    assert b"egraph.json" in command(client, "upload", path, "--as", "e", "--format", "egraph").stderr
    assert client.list_images() == []
    with pytest.raises(knaster.InvalidArgumentError, match=rf"egraph\.json: .*{message}"):
        knaster.EGraph.read_json(path)


def test_both_name_what_has_no_name(client: knaster.Client) -> None:
    rows = knaster.Rows(eclass=[5, 9, 9], op=[0, 1, 2], children_len=[0, 1, 0], children=[5], names=["9.2", "9.2", ""])
    classes = knaster.Classes(ids=[5], names=["9"], data=["not JSON"])
    egraph = client.upload_egraph("e", knaster.EGraph(rows=rows, roots=[9], op_names=["a"], classes=classes))
    assert egraph.download().to_json() == command(client, "download", "e", "-o", "-").stdout.decode()


def test_a_document_may_be_parsed_already() -> None:
    assert columns(knaster.EGraph.from_json(json.loads(DIVISION))) == columns(knaster.EGraph.from_json(DIVISION))
    with pytest.raises(knaster.InvalidArgumentError, match="read_json takes a path"):
        knaster.EGraph.from_json("division.json")


def test_what_json_cannot_hold_is_refused() -> None:
    with pytest.raises(knaster.FailedPreconditionError, match="has no node"):
        knaster.EGraph(rows=knaster.Rows(eclass=[0], op=[0], children_len=[1], children=[1])).to_json()
    with pytest.raises(knaster.InvalidArgumentError, match=r"rows\.children has 0"):
        knaster.EGraph(rows=knaster.Rows(eclass=[0], op=[0], children_len=[1])).to_json()
    with pytest.raises(knaster.InvalidArgumentError, match=r"rows\.op has 0"):
        knaster.EGraph(rows=knaster.Rows(eclass=[0])).to_json()


def test_gzip_that_unpacks_past_the_limit_is_refused_without_its_memory() -> None:
    packed = gzip.compress(b" " * MIB) * 1025
    tracemalloc.start()
    try:
        with pytest.raises(knaster.InvalidArgumentError, match="more than 1 GiB"):
            knaster.EGraph.from_json(packed)
        assert tracemalloc.get_traced_memory()[1] < 16 * MIB
    finally:
        tracemalloc.stop()
