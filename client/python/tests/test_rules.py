"""Terms and rules as Python values, and egglog from text and files."""

import math
import pickle
from pathlib import Path

import numpy as np
import pytest

import knaster
from knaster import Term

a, b, f, g = knaster.symbols("a b f g")
x, y = knaster.variables("x, y")


def test_operators_and_calls_make_terms() -> None:
    assert str(np.int64(2) * -a + f(b, 1.0, True, "s") / x) == '(+ (* 2 (- a)) (/ (f b 1.0 true "s") ?x))'
    assert str(Term("two words", a)) == '("two words" a)'
    assert {a + 1: "found"}[Term("+", Term("a"), 1)] == "found"
    assert a != Term.variable("a") and a + 1 != a + 1.0 and a + 1 != 1 + a
    match f(a, 3):
        case Term("f", (first, second)):
            assert (first, second.value) == (a, 3)
        case _:
            pytest.fail("a term matches by its op and children")


def test_mistakes_are_named(client: knaster.Client) -> None:
    for mistake, message in (
        (lambda: f(a)(b), "can be applied"),
        (lambda: f(None), "not NoneType"),
        (lambda: f(2**63), "64 signed bits"),
        (lambda: knaster.rewrite(f(x), x, when=x == a), "knaster.equal"),
        (lambda: client.saturate("(f a)"), "run_egglog"),
        (lambda: client.saturate(knaster.different(a, b)), "cannot be added"),
        (lambda: client.saturate(a, [(f(x), x)]), "must be a knaster.Rule"),
    ):
        with pytest.raises(knaster.InvalidArgumentError, match=message):
            mistake()


def test_deep_and_shared_terms_stay_small(client: knaster.Client) -> None:
    deep = shared = a
    for _ in range(5000):
        deep = f(deep)
    for _ in range(40):
        shared = g(shared, shared)
    terms = client.saturate([deep, shared]).extraction.terms
    assert terms == pickle.loads(pickle.dumps(terms)) == [deep, shared]
    assert len(str(terms[1])) < 1000 and len(repr(deep)) < 1000


LITERALS = [0, -(2**63), 0.1, -3.0, 1e22, 1e-9, True, "", 'a "b" \\', "tab\there\nλ"]


@pytest.mark.parametrize("value", [*LITERALS, math.inf])
def test_a_literal_of_egglog_comes_back_as_its_value(client: knaster.Client, value: object) -> None:
    sort = {int: "i64", float: "f64", bool: "bool", str: "String"}[type(value)]
    egraph = client.create_egraph("e")
    egraph.run_egglog(f"(datatype E (f {sort}))")
    best = egraph.saturate(f(value)).best
    assert best == f(value)
    for found in (best.children[0].value, egraph.search(f(x))[x].tolist()[0]):
        assert (found, type(found)) == (value, type(value))


def test_a_zero_keeps_its_sign(client: knaster.Client) -> None:
    egraph = client.create_egraph("e")
    egraph.run_egglog("(datatype E (f f64))")
    assert str(egraph.saturate(f(-0.0)).best) == str(f(-0.0)) == "(f -0.0)"


def test_a_literal_without_declarations_comes_back_as_its_value(client: knaster.Client) -> None:
    values = [child.value for child in client.saturate(f(*LITERALS)).best.children]
    assert [(value, type(value)) for value in values] == [(value, type(value)) for value in LITERALS]


def test_conditions_goals_and_unions(client: knaster.Client) -> None:
    drop = knaster.rewrite(f(x), x, when=knaster.equal(x, b))
    assert client.saturate([f(a), b], drop).best == f(a)
    assert client.saturate([f(a), knaster.equal(a, b)], drop).best in (a, b)
    grow = knaster.rule(f(x), add=[f(g(x))])
    assert client.saturate(f(a), grow, until=g(g(a)), max_iterations=9).summary.stop_reason == "goal"
    assert client.saturate(f(a), knaster.rewrite(f(x), g(x, x), subsume=True)).best == g(a, a)


def test_the_actions_on_functions(client: knaster.Client) -> None:
    egraph = client.create_egraph("e")
    egraph.run_egglog("(datatype E (a) (f E)) (function g (E) i64 :no-merge) (f (a))")
    egraph.saturate(rules=knaster.rule(f(x), set=[(g(x), 7)], delete=[f(x)]))
    assert egraph.search(knaster.equal(g(a), y))["y"].tolist() == [7]
    assert not egraph.search(f(x))


def test_costs_variants_and_roots_without_a_term(client: knaster.Client) -> None:
    egraph = client.create_egraph("e")
    egraph.saturate(a * 2, knaster.rewrite(x * 2, x << 1))
    assert egraph.extract(op_costs={"*": 5}, variants=3).terms == [a << 1, a * 2]
    impossible = egraph.extract(op_costs={"a": math.inf})
    assert (impossible.terms, impossible.costs.tolist()) == ([None], [math.inf])
    with pytest.raises(knaster.NotFoundError):
        _ = impossible.best


def test_programs_and_inputs_come_from_files(client: knaster.Client, tmp_path: Path) -> None:
    (tmp_path / "types.egg").write_bytes("\ufeff(relation R (String))\r\n".encode())
    (tmp_path / "rows").write_bytes("\ufeffü\r\nv\r\n".encode())
    program = [tmp_path / "types.egg", '(input R "r") (check (R "ü")) (print-size R)']
    pieces: list[knaster.ProgramOutput] = []
    ran = client.run_egglog(program, files={"r": tmp_path / "rows"}, on_output=pieces.append)
    assert ran.output == "".join(piece.text for piece in pieces) == "2\n"
    (tmp_path / "bad.egg").write_text("\n (run")
    with pytest.raises(knaster.InvalidArgumentError, match=r"bad\.egg:2:"):
        client.run_egglog(tmp_path / "bad.egg")


def test_only_a_request_makes_or_empties_an_egraph(client: knaster.Client) -> None:
    with pytest.raises(knaster.NotFoundError):
        client.egraph("e").saturate(a)
    egraph = client.create_egraph("e")
    egraph.saturate(a)
    with pytest.raises(knaster.AbortedError):
        client.create_egraph("e")
    assert egraph.describe().egraph.rows == 1
    emptied = client.create_egraph("e", replace=True).receipt.image
    assert (emptied.egraph.rows, emptied.replaced_kind, emptied.replaced_version) == (0, "egraph", 2)
    assert client.create_egraph("e", expected_version=3).receipt.image.version == 4
