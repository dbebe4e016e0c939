"""Plays the conformance suite through one SDK's agent."""

import argparse
import sys
import tempfile
from pathlib import Path

import suite
from agent import Agent, AgentEndedError
from daemon import write_secrets
from player import MismatchError, play


def main() -> int:
    parser = argparse.ArgumentParser(prog="tests/conformance/run", description=__doc__)
    parser.add_argument("--only", default="", metavar="TEXT", help="plays the cases whose names contain this")
    parser.add_argument("--counts", type=Path, metavar="FILE", help="gets the cases passed, failed and skipped")
    parser.add_argument("agent", nargs="+", metavar="AGENT", help="its command, after --")
    arguments = parser.parse_args()

    passed = failed = 0
    agent = Agent(arguments.agent)
    with tempfile.TemporaryDirectory() as secrets:
        write_secrets(Path(secrets))
        for case in suite.load():
            if arguments.only not in case["name"]:
                continue
            try:
                play(case, agent, Path(secrets))
                passed += 1
            except (MismatchError, AgentEndedError) as error:
                print(f"FAILED {case['name']}\n  {error}", flush=True)
                failed += 1
                if isinstance(error, AgentEndedError):
                    agent = Agent(arguments.agent)
    if not agent.end():
        print("FAILED the agent did not exit cleanly at the end of its input")
        failed += 1
    print(f"conformance: {passed} passed, {failed} failed")
    if arguments.counts:
        arguments.counts.write_text(f"{passed} {failed} 0\n")
    return int(failed > 0 or passed == 0)


if __name__ == "__main__":
    sys.exit(main())
