"""An e-graph whose names look like markup, and what a drawing of it must show."""

from xml.etree import ElementTree

import knaster

SVG = "{http://www.w3.org/2000/svg}"
NAMES = ["<b>bold</b>", "a &amp; b", '"]; x -> y; ["', "\\N \\", "nul\0 line\n", "日本語"]
SHOWN = [*NAMES[:4], "nul\\x00 line\\n", "日本語"]


def awkward_egraph() -> knaster.EGraph:
    count = len(NAMES)
    rows = knaster.Rows(eclass=range(count), op=range(count), children_len=[1] * count, children=[*range(1, count), 0])
    return knaster.EGraph(rows=rows, roots=[0], op_names=NAMES, classes=knaster.Classes(names=NAMES))


def texts_of(svg: str | bytes) -> list[str]:
    return [text.text or "" for text in ElementTree.fromstring(svg).iter(f"{SVG}text")]
