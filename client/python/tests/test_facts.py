"""How arrays and lists become a table's columns. The conformance suite covers the calls."""

from typing import Any

import numpy as np
import pytest

import knaster

TABLES = """
    (relation I (i64)) (relation F (f64)) (relation S (String String)) (relation Flag ())
    (relation All (i64 f64 bool String Unit)) (datatype E (Num i64)) (relation Of (i64 E))"""


@pytest.fixture
def egraph(client: knaster.Client) -> knaster.EGraphImage:
    handle = client.create_egraph("e")
    handle.run_egglog(TABLES)
    return handle


def rows_of(facts: knaster.DownloadedFacts) -> list[tuple[Any, ...]]:
    return sorted(zip(*(array.tolist() for array in facts.arrays), strict=True))


@pytest.mark.parametrize("convert", [list, iter, np.array, lambda values: np.array(values, dtype=object)])
def test_the_values_give_the_types(egraph: knaster.EGraphImage, convert: Any) -> None:
    columns = [[-(2**63), 2**63 - 1], [0.5, np.inf], [True, False], ["", "grüß"], [None, None]]
    egraph.upload_facts("All", [convert(values) for values in columns])
    facts = egraph.download_facts("All")
    assert rows_of(facts) == list(zip(*columns, strict=True))
    assert facts.types == ["i64", "f64", "bool", "string", "unit"]
    assert [array.dtype for array in facts.arrays] == [np.int64, np.float64, np.bool_, object, object]


@pytest.mark.parametrize("dtype", ["u1", "i4", "u4", "u8", ">i8"])
def test_any_array_of_integers_is_i64(egraph: knaster.EGraphImage, dtype: str) -> None:
    egraph.upload_facts("I", [np.arange(6).astype(dtype)[::2]])
    assert rows_of(egraph.download_facts("I")) == [(0,), (2,), (4,)]


def test_integers_become_floats_where_they_are_exact(egraph: knaster.EGraphImage) -> None:
    egraph.upload_facts("F", [np.array([1, 2**60])], types=["f64"])
    egraph.upload_facts("F", [[2, 0.5]])
    assert rows_of(egraph.download_facts("F")) == [(0.5,), (1.0,), (2.0,), (2.0**60,)]


def test_classes_go_back_up_with_their_types(client: knaster.Client, egraph: knaster.EGraphImage) -> None:
    client.upload_facts("e", "Num", [[7, 8]])
    numbers = client.download_facts("e", "Num")
    assert (numbers.types, numbers.arrays[1].dtype) == (["i64", "class"], np.uint32)
    egraph.upload_facts("Of", numbers.arrays, types=numbers.types)
    assert sorted(match["n"] for match in egraph.search("(Of n (Num n))")) == [7, 8]


def test_strings_of_many_parts_keep_their_rows(egraph: knaster.EGraphImage) -> None:
    left = [f"the name {i}\0" for i in range(150_000)]
    right = [f"the name {i % 7}" for i in range(150_000)]
    egraph.upload_facts("S", [left, np.array(right)])
    assert rows_of(egraph.download_facts("S")) == sorted(zip(left, right, strict=True))


@pytest.mark.parametrize(("empty", "types"), [([], None), ([], ["i64"]), (np.empty(0, np.int32), None)])
def test_no_rows(egraph: knaster.EGraphImage, empty: Any, types: list[str] | None) -> None:
    egraph.upload_facts("I", [empty], types=types)
    facts = egraph.download_facts("I")
    assert (facts.rows, [(array.dtype, array.shape) for array in facts.arrays]) == (0, [(np.int64, (0,))])


def test_no_columns(egraph: knaster.EGraphImage) -> None:
    egraph.upload_facts("Flag", [])
    assert egraph.download_facts("Flag").rows == 0
    egraph.upload_facts("Flag", [], rows=1)
    facts = egraph.download_facts("Flag")
    assert (facts.rows, facts.arrays) == (1, [])


@pytest.mark.parametrize(
    ("columns", "types", "message"),
    [
        ([np.array([1.0])], ["i64"], "holds f64 values, but its type is i64"),
        ([[1, 2.5]], ["i64"], "holds f64 values, but its type is i64"),
        ([[True]], ["i64"], "holds bool values, but its type is i64"),
        ([[2]], ["bool"], "holds i64 values, but its type is bool"),
        ([np.array([1, 2**63], np.uint64)], None, r"columns\[0\]\[1\] is 9223372036854775808"),
        ([[-1, 2**63]], None, r"columns\[0\]\[1\] is 9223372036854775808"),
        ([[-1]], ["class"], "from 0 to 4294967295"),
        ([np.array([2**53 + 1])], ["f64"], "no f64 holds exactly"),
        ([[0.5, 2**53 + 1]], None, "no f64 holds exactly"),
        ([[10**400]], ["f64"], "too large for an f64"),
        ([[1, "a"]], None, "holds i64 and string values"),
        ([["a", None]], None, "holds string and unit values"),
        ([[b"a"]], None, "holds bytes values"),
        ([np.array([1], "m8[s]")], None, "holds timedelta64 values"),
        ([np.ma.masked_equal([1, 2], 2)], None, "masked"),
        ([["\ud800"]], None, "strings cannot be"),
        ([[1, 2], [3]], None, r"columns\[1\] has the length 1, but must have 2"),
        ([np.zeros((2, 2))], None, r"has the shape \(2, 2\)"),
        (np.zeros((2, 2)), None, r"list\(array.T\)"),
        ([1, 2], None, "must be an array or a list, not int"),
        (["ab"], None, "must be an array or a list, not str"),
        ([[1]], ["i64", "i64"], "there are 1 columns"),
        ([[1]], ["int"], "must be one of i64"),
    ],
)
def test_what_would_lose_something_is_not_sent(
    client: knaster.Client, columns: Any, types: list[str] | None, message: str
) -> None:
    with pytest.raises(knaster.InvalidArgumentError, match=message) as refusal:
        client.upload_facts("absent", "T", columns, types=types)
    assert not refusal.value.request_id


def test_the_daemon_refuses_floats_for_integers(egraph: knaster.EGraphImage) -> None:
    with pytest.raises(knaster.InvalidArgumentError):
        egraph.upload_facts("I", [np.array([1.5])])
    assert egraph.download_facts("I").rows == 0
