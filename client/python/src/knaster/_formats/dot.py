"""Writes a drawing for Graphviz."""

from collections.abc import Iterator

from .excerpt import Excerpt, Row


def to_dot(excerpt: Excerpt) -> str:
    return "\n".join(_lines(excerpt))


def _quoted(text: str) -> str:
    """Graphviz would read a backslash as an escape, and an ampersand as an entity."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") + '"'


def _lines(excerpt: Excerpt) -> Iterator[str]:
    yield 'digraph egraph {\n  compound=true;\n  node [shape=box, style="rounded,filled", fillcolor=white];'
    if excerpt.caption:
        yield f"  label={_quoted(excerpt.caption)};"
    for eclass, box in excerpt.boxes.items():
        yield f"  subgraph cluster_{eclass} {{\n    label={_quoted(box.label)};"
        yield f'    style="{"bold" if box.is_root else "dashed"},rounded";'
        for row in box.rows:
            yield f"    r{row.number} [label={_quoted(row.label)}{', fillcolor=lightgray' if row.subsumed else ''}];"
        if box.note:
            yield f"    c{eclass} [shape=plaintext, label={_quoted(box.note)}];"
        yield "  }"
    for eclass, box in excerpt.boxes.items():
        for row in box.rows:
            yield from _edges(excerpt, eclass, row)
    yield "}\n"


def _edges(excerpt: Excerpt, eclass: int, row: Row) -> Iterator[str]:
    """DOT has no edges to boxes, so an edge aims at a node within and is cut off at the border."""
    for place, child in enumerate(row.children, 1):
        rows = excerpt.boxes[child].rows
        target = f"r{rows[0].number}" if rows else f"c{child}"
        number = f"taillabel={place} " if len(row.children) > 1 else ""
        end = "style=dotted" if child == eclass else f"lhead=cluster_{child}"
        yield f"  r{row.number} -> {target} [{number}{end}];"
