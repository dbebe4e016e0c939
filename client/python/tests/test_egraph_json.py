"""The reader and the writer, against those of the `knaster` command."""

import bz2
import gzip
import io
import json
import lzma
import re
import subprocess
import tracemalloc
import zipfile
from pathlib import Path

import pytest
from backports import zstd
from support import COMMAND, MIB, ROOT

import knaster

DIVISION = (ROOT / "examples/division.json").read_bytes()


def zipped(*names: str) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, DIVISION)
    return packed.getvalue()


# The name of each shared case, its JSON, the words of its refusal, and what it holds.
CASES = re.findall(
    r"^== (.*)\n((?s:.*?))^--(?: refused: (.*))?\n((?:.+\n)*)",
    (ROOT / "tests/client/egraph_json.txt").read_text(encoding="utf-8"),
    re.MULTILINE,
)
GOOD = {
    "example": DIVISION,
    "windows": b"\xef\xbb\xbf" + DIVISION.replace(b"\n", b"\r\n"),
    "gzip": gzip.compress(DIVISION),
    "bzip2": bz2.compress(DIVISION),
    "xz": lzma.compress(DIVISION),
    "zstd": zstd.compress(DIVISION),
    "two frames of zstd": zstd.compress(DIVISION[:99]) + zstd.compress(DIVISION[99:]),
    "pzstd": b"\x50\x2a\x4d\x18\4\0\0\0\0\0\0\0" + zstd.compress(DIVISION),
    "zip": zipped("größe/e.json", "__MACOSX/größe/._e.json"),
    **{name: text for name, text, refusal, _ in CASES if not refusal},
}
BAD = {
    "cut gzip": (gzip.compress(DIVISION)[:-20], "gzip"),
    "cut xz": (lzma.compress(DIVISION)[:-20], "xz"),
    "cut zstd": (zstd.compress(DIVISION)[:-20], "zstd"),
    "damaged zstd": (zstd.compress(DIVISION)[:4] + b"\xff" * 20, "zstd"),
    "two files": (zipped("a.json", "b.json"), "2 files"),
    "latin-1": (DIVISION.replace(b'"op": "x"', b'"op": "\xe9"'), "UTF-8"),
    "NaN": ('{"nodes": {"a": {"op": "a", "eclass": "A", "cost": NaN}}}', "NaN"),
    **{name: (text, re.escape(refusal)) for name, text, refusal, _ in CASES if refusal},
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


@pytest.mark.parametrize(("text", "expected"), [(text, held) for _, text, refusal, held in CASES if not refusal])
def test_the_shared_cases_are_read(text: str, expected: str) -> None:
    egraph = knaster.EGraph.from_json(text)
    rows, classes = egraph.rows, egraph.classes.names
    lines = [" ".join(["classes", *classes])]
    children = iter(rows.children.tolist())
    for row, name in enumerate(rows.names):
        own = " ".join(classes[next(children)] for _ in range(rows.children_len[row]))
        cost = rows.cost[row] if len(rows.cost) else 1
        flag = ", subsumed" if len(rows.subsumed) and rows.subsumed[row] else ""
        op = egraph.op_names[rows.op[row]]
        lines.append(f"node {name}: {op}({own}) in {classes[rows.eclass[row]]}, cost {cost:g}{flag}")
    lines += [f"root {classes[root]}" for root in egraph.roots]
    lines += [f"data {classes[eclass]} {data}" for eclass, data in enumerate(egraph.classes.data) if data]
    assert lines == expected.splitlines()


def test_no_shared_case_is_overlooked() -> None:
    assert len(CASES) == (ROOT / "tests/client/egraph_json.txt").read_bytes().count(b"\n== ")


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
    rows = knaster.Rows(
        eclass=[5, 9, 9], op=[0, 1, 2], children_len=[0, 3, 0], children=[5, 7, 7], names=["9.2", "9.2", ""]
    )
    classes = knaster.Classes(ids=[5], names=["9"], data=["not JSON"])
    egraph = client.upload_egraph("e", knaster.EGraph(rows=rows, roots=[9, 11], op_names=["a"], classes=classes))
    assert egraph.download().to_json() == command(client, "download", "e", "-o", "-").stdout.decode()


def test_a_document_may_be_parsed_already() -> None:
    assert columns(knaster.EGraph.from_json(json.loads(DIVISION))) == columns(knaster.EGraph.from_json(DIVISION))
    with pytest.raises(knaster.InvalidArgumentError, match="read_json takes a path"):
        knaster.EGraph.from_json("division.json")


def test_what_json_cannot_hold_is_refused() -> None:
    with pytest.raises(knaster.FailedPreconditionError, match="its cost is -inf"):
        knaster.EGraph(rows=knaster.Rows(eclass=[0], op=[0], children_len=[0], cost=[float("-inf")])).to_json()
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
