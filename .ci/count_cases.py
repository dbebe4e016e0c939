#!/usr/bin/env python3
"""Usage: count_cases.py EVENTS. Prints how many test cases passed, failed and were skipped in one `bazel test`.

The line ends with the tests that did not pass. EVENTS is the --build_event_json_file. A test that does not list its
cases counts as one.
"""

import json
import sys
from collections import Counter
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse
from xml.etree import ElementTree


def state_of(case: ElementTree.Element) -> str:
    if case.find("failure") is not None or case.find("error") is not None:
        return "failed"
    return "skipped" if case.find("skipped") is not None or case.get("status") == "notrun" else "passed"


def count(result: dict[str, Any]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for output in result.get("testActionOutput", []):
        if output["name"] == "test.xml":
            report = ElementTree.parse(unquote(urlparse(output["uri"]).path))
            counts.update(map(state_of, report.iter("testcase")))
    # A leak, for one, fails the program after all its cases have passed.
    if result["status"] != "PASSED" and not counts["failed"]:
        counts["failed"] = 1
    return counts


def main() -> None:
    events = [json.loads(line) for line in Path(sys.argv[1]).read_text().splitlines()]
    runs = [(event["id"]["testResult"]["label"], event["testResult"]) for event in events if "testResult" in event]
    total = sum((count(result) for _, result in runs), Counter[str]())
    culprits = {f"{label} ({result['status']})" for label, result in runs if result["status"] != "PASSED"}
    print(total["passed"], total["failed"], total["skipped"], *sorted(culprits))


if __name__ == "__main__":
    main()
