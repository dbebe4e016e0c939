"""Draws an e-graph in layers, with children below their parents. It needs no Graphviz, which pip cannot install."""

import itertools
import statistics
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree

from .excerpt import Box, Excerpt, Row

# In pixels.
_CHARACTER = 8
_PORT = 12
_PADDING = 8
_LINE = 24
_BOX_HEIGHT = 2 * _LINE + _PADDING
_GAP = 24
_LAYER = _BOX_HEIGHT + 2 * _GAP


class _Place(NamedTuple):
    left: float
    top: float
    width: float


def _text_width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text) * _CHARACTER


def _row_width(row: Row) -> int:
    return max(_text_width(row.label), len(row.children) * _PORT) + 2 * _PADDING


def _box_width(box: Box) -> int:
    contents = sum(_row_width(row) + _PADDING for row in box.rows) + _text_width(box.note)
    return max(contents + (_PADDING if box.note else 0), _text_width(box.label) + _PADDING) + _PADDING


def _children(box: Box) -> Iterator[int]:
    return (child for row in box.rows for child in row.children)


def _parents_first(boxes: dict[int, Box]) -> list[int]:
    """Depth first, so only an edge that closes a cycle leads backwards."""
    finished, seen = [], set()
    for start in sorted(boxes, key=lambda eclass: not boxes[eclass].is_root):
        pending = [(start, False)]
        while pending:
            eclass, expanded = pending.pop()
            if expanded:
                finished.append(eclass)
            elif eclass not in seen:
                seen.add(eclass)
                pending += [(eclass, True), *((child, False) for child in _children(boxes[eclass]))]
    return finished[::-1]


def _lay_out(boxes: dict[int, Box]) -> dict[int, _Place]:
    """Each box goes as nearly beneath its parents as its neighbours allow."""
    parents: dict[int, list[int]] = {eclass: [] for eclass in boxes}
    depths: dict[int, int] = {}
    for eclass in _parents_first(boxes):
        depths[eclass] = max((depths[parent] + 1 for parent in parents[eclass]), default=0)
        for child in _children(boxes[eclass]):
            if child not in depths:
                parents[child].append(eclass)
    places: dict[int, _Place] = {}

    def wanted_middle(eclass: int) -> float:
        return statistics.fmean([places[p].left + places[p].width / 2 for p in parents[eclass]] or [0])

    for depth, layer in itertools.groupby(sorted(depths, key=depths.__getitem__), depths.__getitem__):
        free = float(_GAP)
        for eclass in sorted(layer, key=wanted_middle):
            width = _box_width(boxes[eclass])
            places[eclass] = _Place(max(free, wanted_middle(eclass) - width), 2 * _GAP + depth * _LAYER, width)
            free = places[eclass].left + width + _GAP
    return places


def _add(parent: ElementTree.Element, tag: str, text: str | None = None, **style: object) -> ElementTree.Element:
    element = ElementTree.SubElement(parent, tag, {name.replace("_", "-"): str(v) for name, v in style.items()})
    element.text = text
    return element


def _draw_box(layer: ElementTree.Element, box: Box, place: _Place) -> Iterator[tuple[float, int]]:
    """Gives where each edge leaves its row, and the class that it leads to. Children go from left to right."""
    border = {"stroke_width": 2} if box.is_root else {"stroke_dasharray": "4 3"}
    size = {"width": place.width, "height": _BOX_HEIGHT, "rx": 8}
    _add(layer, "rect", None, x=place.left, y=place.top, **size, fill="#fffbe6", stroke="black", **border)
    left, top = place.left + _PADDING, place.top + _LINE
    _add(layer, "text", box.label, x=left, y=top - _PADDING, fill="dimgray")
    for row in box.rows:
        width, fill = _row_width(row), "lightgray" if row.subsumed else "white"
        _add(layer, "rect", x=left, y=top, width=width, height=_LINE, rx=4, fill=fill, stroke="black")
        _add(layer, "text", row.label, x=left + width / 2, y=top + _LINE - _PADDING, text_anchor="middle")
        for port, child in enumerate(row.children):
            yield left + width / 2 + (port - (len(row.children) - 1) / 2) * _PORT, child
        left += width + _PADDING
    if box.note:
        _add(layer, "text", box.note, x=left, y=top + _LINE - _PADDING, fill="dimgray")


def _curve(x: float, y: float, to: _Place) -> str:
    """Down to the top of a box, or round to the side of one that is not below."""
    middle, right = to.left + to.width / 2, to.left + to.width
    if to.top > y:
        return f"M{x} {y} C{x} {y + 2 * _GAP} {middle} {to.top - 2 * _GAP} {middle} {to.top}"
    turn = right + _GAP * 3 / 4
    return f"M{x} {y} C{x} {y + _GAP} {turn} {y + _GAP} {turn} {y} Q{turn} {to.top + _LINE} {right} {to.top + _LINE}"


def to_svg(excerpt: Excerpt) -> str:
    places = _lay_out(excerpt.boxes)
    width = max([_text_width(excerpt.caption) + _GAP, *(place.left + place.width for place in places.values())]) + _GAP
    height = max((place.top for place in places.values()), default=0) + _LAYER
    size = {"width": f"{width:.0f}", "height": f"{height:.0f}", "viewBox": f"0 0 {width:.0f} {height:.0f}"}
    svg = ElementTree.Element("svg", size, xmlns="http://www.w3.org/2000/svg", style="font: 13px monospace")
    _add(svg, "rect", width="100%", height="100%", fill="white")
    if excerpt.caption:
        _add(svg, "text", excerpt.caption, x=_GAP, y=_GAP)
    arrow = _add(svg, "marker", id="arrow", markerWidth=7, markerHeight=6, refX=7, refY=3, orient="auto")
    _add(arrow, "polygon", points="0,0 7,3 0,6", fill="steelblue")
    boxes, edges = _add(svg, "g", style="white-space: pre"), _add(svg, "g", fill="none", stroke="steelblue")
    for eclass, box in excerpt.boxes.items():
        for port, child in _draw_box(boxes, box, places[eclass]):
            _add(edges, "path", d=_curve(port, places[eclass].top + 2 * _LINE, places[child]), marker_end="url(#arrow)")
    return ElementTree.tostring(svg, encoding="unicode")
