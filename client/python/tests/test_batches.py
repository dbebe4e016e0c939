"""Many small problems in one call."""

import asyncio
import math

import pytest
from support import MIB

import knaster
from knaster import BatchProblem, Term

a, b, f, g = knaster.symbols("a b f g")
(x,) = knaster.variables("x")
TIMES_ONE = knaster.rewrite(x * 1, x)


def test_a_problem_gets_what_saturate_gives_it(client: knaster.Client) -> None:
    problems = [f(a) * 1, [f(b * 1), 7], [f(a) * 2, knaster.equal(f(a), b)]]
    costs = knaster.ExtractionOptions(op_costs={"*": 3, "f": 2})
    for terms, result in zip(problems, client.saturate_batch(iter(problems), TIMES_ONE, extract=costs), strict=True):
        alone = client.saturate(terms, TIMES_ONE, extract=costs)
        assert (result.error, result.summary) == (None, alone.summary)
        assert result.extraction.terms == alone.extraction.terms
        assert result.extraction.costs.tolist() == alone.extraction.costs.tolist()
        assert result.extraction.nodes.flags.writeable


def test_each_has_its_own_goal_limits_and_error(client: knaster.Client) -> None:
    problems = [
        f(a),
        BatchProblem(f(a), max_iterations=4),
        BatchProblem(f(a), until=g(a)),
        BatchProblem(f(a), max_seconds=-1),
    ]
    *ended, failed = client.saturate_batch(problems, knaster.rule(f(x), add=[f(g(x))]), max_iterations=2)
    stops = [(result.summary.stop_reason, result.summary.iterations) for result in ended]
    assert stops == [("iteration_limit", 2), ("iteration_limit", 4), ("goal", 1)]
    assert (type(failed.error), failed.summary, failed.extraction) == (knaster.InvalidArgumentError, None, None)
    with pytest.raises(knaster.InvalidArgumentError, match="max_seconds"):
        _ = failed.best


def test_a_problem_may_have_no_term(client: knaster.Client) -> None:
    assert len(client.saturate_batch([], TIMES_ONE)) == 0
    empty, endless = client.saturate_batch([[], a], extract=knaster.ExtractionOptions(op_costs={"a": math.inf}))
    assert (empty.error, empty.extraction.terms, endless.extraction.terms) == (None, [], [None])
    with pytest.raises(knaster.NotFoundError):
        _ = endless.best


def test_a_handle_lends_its_rule_sets_and_stays_as_it_was(client: knaster.Client) -> None:
    egraph = client.create_egraph("e")
    egraph.run_egglog("(datatype E (f i64) (g E E)) (rewrite (g (f m) (f n)) (f (+ m n)))")
    batch = egraph.saturate_batch([g(f(n), f(1)) for n in range(3)], rulesets=[""])
    assert [result.best for result in batch] == [f(1), f(2), f(3)]
    assert batch.image.version == egraph.describe().version == 2


def test_mistakes_fail_the_call(client: knaster.Client) -> None:
    with pytest.raises(knaster.InvalidArgumentError, match="must be a list"):
        client.saturate_batch(f(a))
    with pytest.raises(knaster.InvalidArgumentError, match=r"problems\[1\]: .* is text"):
        client.saturate_batch([a, "(f a)"])
    with pytest.raises(knaster.NotFoundError):
        client.egraph("absent").saturate_batch([a])
    with pytest.raises(TypeError, match="durable"):
        client.saturate_batch([a], durable=True)


@pytest.mark.parametrize("blocking", [True, False])
def test_a_request_and_a_reply_of_several_parts(client: knaster.Client, blocking: bool) -> None:
    leaves = [Term(f"{number}:" + "x" * 20_000) for number in range(300)]
    problems = [leaf * 1 for leaf in leaves]
    problems[150] = BatchProblem(a, max_seconds=-1)
    steps: list[knaster.Progress] = []
    if blocking:
        batch = client.saturate_batch(problems, TIMES_ONE, progress=steps.append)
    else:
        aio = knaster.aio.connect(client.address)
        batch = asyncio.run(aio.saturate_batch(problems, TIMES_ONE, progress=steps.append))
    assert [None if result.error else result.best for result in batch] == [*leaves[:150], None, *leaves[151:]]
    for counts in ({step.sent for step in steps}, {step.received for step in steps}):
        assert len(counts) > 4 and max(counts) > 5 * MIB
