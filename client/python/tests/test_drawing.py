import itertools
from xml.etree import ElementTree

import numpy as np
from drawings import SHOWN, SVG, awkward_egraph, texts_of
from support import ROOT

import knaster


def chain(length: int) -> knaster.EGraph:
    ids = np.arange(length)
    rows = knaster.Rows(eclass=ids, op=ids * 0, children_len=ids > 0, children=ids[:-1])
    return knaster.EGraph(rows=rows, roots=[length - 1], op_names=["s"])


def test_names_stay_text() -> None:
    svg = awkward_egraph().to_svg()
    assert sorted(texts_of(svg)) == sorted(SHOWN * 2)
    tags = {element.tag.removeprefix(SVG) for element in ElementTree.fromstring(svg).iter()}
    assert tags == {"svg", "g", "rect", "text", "path", "marker", "polygon"}
    assert r'r2 [label="\"]; x -> y; [\""];' in awkward_egraph().to_dot()


def test_every_edge_is_drawn_and_no_boxes_overlap() -> None:
    egraph = knaster.EGraph.read_json(ROOT / "examples/division.json")
    svg = ElementTree.fromstring(egraph.to_svg())
    assert len(list(svg.iter(f"{SVG}path"))) == len(egraph.rows.children) == egraph.to_dot().count("->")
    sides = ("x", "y", "width", "height")
    boxes = [[float(rect.get(side)) for side in sides] for rect in svg.iter(f"{SVG}rect") if rect.get("rx") == "8"]
    assert len(boxes) == len(egraph.classes.names)
    for (x, y, width, height), (other_x, other_y, _, _) in itertools.combinations(sorted(boxes), 2):
        assert x + width < other_x or abs(y - other_y) > height


def test_a_large_one_shows_what_is_nearest_to_the_roots() -> None:
    texts = texts_of(chain(1000).to_svg(max_rows=2))
    assert texts == ["2 of 1000 rows", "999", "s", "998", "s", "997", "1 not shown"]
    assert texts_of(knaster.EGraph().to_svg()) == []


def test_a_handle_draws_itself_or_says_why_not(client: knaster.Client) -> None:
    egraph = client.egraph("e")
    assert "cannot be drawn" in egraph._repr_mimebundle_()["text/plain"]
    client.create_egraph("e").run_egglog('(datatype E (Var String)) (Var "<x>")')
    assert {"Var", '"<x>"'} < set(texts_of(egraph._repr_mimebundle_(include=None, exclude=None)["image/svg+xml"]))
    assert list(client.upload_egraph("large", chain(100_001))._repr_mimebundle_()) == ["text/plain"]
