"""The command line: its flags, its two reports and its errors."""

from __future__ import annotations

import json
import subprocess
import tempfile
import unittest
from contextlib import chdir
from pathlib import Path

from c_dataflow.tests.support import BACKEND, PROGRAMS, daemon_program, run

LINKED_REPORT = """\
use.c:10:3: warning: input reaches argument 1 of malloc [allocation-size]
      input.c:5:34: in helper, input comes from getchar
      input.c:5:27: in helper, it is returned
    input.c:8:15: in read_size, it comes back from helper
    input.c:8:13: in read_size, it is assigned to last_size
    input.c:9:3: in read_size, it is returned
  use.c:15:14: in use, it comes back from read_size
  use.c:15:7: in use, it is assigned to size
  use.c:16:3: in use, it goes into reserve
use.c:17:3: warning: input reaches argument 1 of malloc [allocation-size]
      input.c:5:34: in helper, input comes from getchar
      input.c:5:27: in helper, it is returned
    input.c:8:15: in read_size, it comes back from helper
    input.c:8:13: in read_size, it is assigned to last_size
  use.c:15:14: in use, it comes back from read_size
"""
OWN_API = """\
int receive(void), clamp(int); void send(int, int);
void raw(void) { send(0, receive()); }
void clamped(void) { send(0, clamp(receive())); }
void handler(int trusted, int size) { send(0, trusted);
  send(0, size); }
"""


class CommandTest(unittest.TestCase):
    def setUp(self) -> None:
        self.enterContext(chdir(self.enterContext(tempfile.TemporaryDirectory())))

    def lines_found(self, source: str, *flags: str) -> list[int]:
        Path("a.c").write_text(source)
        outcome = run("a.c", *flags)
        lines = [int(line.split(":")[1]) for line in outcome.output.splitlines() if ": warning: " in line]
        self.assertEqual(outcome.status, 1 if lines else 0, outcome.log)
        return lines

    def assert_refused(self, message: str, *arguments: str) -> None:
        outcome = run(*arguments)
        self.assertEqual((outcome.status, outcome.output), (2, ""))
        self.assertIn(message, outcome.log)

    def test_one_command_starts_a_daemon_and_prints_paths(self) -> None:
        command = [
            PROGRAMS.parents[1] / "run",
            f"--daemon={daemon_program()}",
            f"--backend={BACKEND}",
            "input.c",
            "use.c",
        ]
        done = subprocess.run(list(map(str, command)), cwd=PROGRAMS / "linked", capture_output=True, text=True)
        self.assertEqual((done.returncode, done.stdout), (1, LINKED_REPORT), done.stderr)

    def test_sources_sinks_and_sanitizers_of_ones_own(self) -> None:
        flags = ("--source=receive:return", "--sink=send:2")
        self.assertEqual(self.lines_found(OWN_API), [])
        self.assertEqual(self.lines_found(OWN_API, *flags), [2, 3])
        self.assertEqual(self.lines_found(OWN_API, *flags, "--sanitizer=clamp", "--input=handler:2"), [2, 5])
        self.assertEqual(self.lines_found(OWN_API, *flags, "--entry=clamped"), [3])

    def test_flags_choose_the_analysis_and_reach_clang(self) -> None:
        source = "#include <stdlib.h>\nvoid f(void) { system(WHAT);\n int n; exit(n); }\n"
        tainted = '-DWHAT=getenv("X")'
        self.assertEqual(self.lines_found(source, tainted), [2, 3])
        self.assertEqual(self.lines_found(source, tainted, "--analysis=taint"), [2])
        self.assertEqual(self.lines_found(source, tainted, "--no-defaults"), [3])
        self.assertEqual(self.lines_found(source, '-DWHAT="ls"'), [3])

    def test_sarif_of_a_file_with_a_mark_crlf_and_an_odd_name(self) -> None:
        name = 'é #1, "x".c'
        source = (
            '\ufeff#include <stdlib.h>\r\nvoid f(void) { char *größe = getenv("X");\r\n/* é */ system(größe); }\r\n'
        )
        Path(name).write_bytes(source.encode())
        self.assertIn(f"{name}:3:10: warning", run(name, "--sarif=out.sarif").output)
        log = json.loads(Path("out.sarif").read_text())
        self.assertEqual(log["version"], "2.1.0")
        (result,) = log["runs"][0]["results"]
        self.assertEqual(log["runs"][0]["tool"]["driver"]["rules"][result["ruleIndex"]]["id"], "command-injection")
        artifact = {"uri": "%C3%A9%20%231%2C%20%22x%22.c", "uriBaseId": "SRCROOT"}
        place = {"artifactLocation": artifact, "region": {"startLine": 3, "startColumn": 9}}
        self.assertEqual(result["locations"][0]["physicalLocation"], place)
        steps = [step["location"] for step in result["codeFlows"][0]["threadFlows"][0]["locations"]]
        self.assertEqual(
            [(step["physicalLocation"]["region"]["startLine"], step["message"]["text"]) for step in steps],
            [(2, "input comes from getenv"), (3, "input reaches argument 1 of system")],
        )

    def test_a_chain_of_calls_deeper_than_pythons_stack(self) -> None:
        source = "int getchar(void); void *malloc(unsigned long); static int f0(void) { return getchar(); }"
        source += "".join(f"static int f{i + 1}(void) {{ return f{i}(); }}" for i in range(1500))
        self.assertEqual(self.lines_found(source + "\nvoid g(void) { malloc(f1500()); }", "--analysis=taint"), [2])

    def test_errors_name_their_cause(self) -> None:
        Path("broken.c").write_text("int f( {")
        Path("empty.c").write_text("")
        for name in ("one.c", "two.c"):
            Path(name).write_text("int main(void) { int n; return n; }")
        self.assert_refused("there is no file", "absent.c")
        self.assert_refused("broken.c:1:8: error", "broken.c")
        self.assert_refused("define no function", "empty.c")
        self.assert_refused("main is defined twice", "one.c", "two.c")
        self.assert_refused("define no function mian", "one.c", "--entry=mian")
        self.assert_refused("main has no parameter 1", "one.c", "--input=main:1")
        self.assert_refused("UNAVAILABLE", "one.c", f"--server=unix:{Path.cwd()}/nothing")
