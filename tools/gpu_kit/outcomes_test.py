#!/usr/bin/env -S python3 -B
"""Tests that the kit never reports as passed what failed or did not run."""

import os
import time
import unittest

from outcomes import CUT_SHORT, FAILED, NOT_RUN, PASSED, Ending, of_sanitized_test, of_test, run_until

START = "[==========] Running 2 tests from 1 test suite.\n"
OK = START + "[       OK ] Graph.Steps (3 ms)\n"
BANNER = "========= COMPUTE-SANITIZER\n"


class OutcomesTest(unittest.TestCase):
    def test_plain_tests(self) -> None:
        for ending, state in [
            (Ending(0, OK), PASSED),
            (Ending(0, "a script"), PASSED),
            (Ending(-11, OK), FAILED),
            (Ending(None, OK), CUT_SHORT),
            (Ending(None, OK + "[  FAILED  ] Graph.Reaches (1 ms)\n"), FAILED),
            (Ending(0, START + "[  SKIPPED ] Graph.Steps (0 ms)\n"), NOT_RUN),
        ]:
            self.assertEqual(of_test("step", ending).state, state, ending)

    def test_sanitized_tests(self) -> None:
        for ending, state in [
            (Ending(0, BANNER + OK + "========= ERROR SUMMARY: 0 errors\n"), PASSED),
            (Ending(0, BANNER + OK + "========= RACECHECK SUMMARY: 0 hazards displayed\n"), PASSED),
            (Ending(None, BANNER + OK), CUT_SHORT),
            (Ending(None, BANNER + OK + "========= Invalid __global__ write of size 4 bytes\n"), FAILED),
            (Ending(1, BANNER + "========= Error: Device not supported.\n"), NOT_RUN),
        ]:
            self.assertEqual(of_sanitized_test("step", ending).state, state, ending)

    def test_the_deadline_stops_a_command_and_keeps_its_output(self) -> None:
        ending = run_until(time.monotonic() + 2, ["bash", "-c", "echo begun; sleep 100"], os.environ)
        self.assertEqual(ending, Ending(None, "begun\n"))

    def test_a_missing_program_fails(self) -> None:
        ending = run_until(time.monotonic() + 2, ["./absent"], os.environ)
        self.assertEqual(of_test("step", ending).state, FAILED)


if __name__ == "__main__":
    unittest.main()
