#!/usr/bin/env python3
"""Runs clang-tidy on what has changed. It takes up to half a minute a file, so their number is bounded.

The changes are those since the merge base with KNASTER_LINT_BASE (default: origin/main, or else main). Where there are
none, as in a fresh clone, the files changed most recently in the history stand in for them.
"""

import argparse
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from compile_commands import write_compile_commands

FILE_LIMIT = 6


def git(*arguments: str) -> list[str]:
    return subprocess.check_output(["git", *arguments], text=True).split()


def changed_files() -> list[str]:
    """The newest first."""
    named = os.environ.get("KNASTER_LINT_BASE")
    bases = (
        [named] if named else git("for-each-ref", "--format=%(refname)", "refs/remotes/origin/main", "refs/heads/main")
    )
    files = git("ls-files", "--others", "--exclude-standard") + git("diff", "--name-only", "HEAD")
    if bases:
        files += git("log", "--name-only", "--format=", f"{bases[-1]}..HEAD")
    return files or git("log", "--name-only", "--format=")


def unit_for(file: str, units: list[str]) -> str | None:
    """The file to compile in order to check `file`. For a header, that is its own .cc or one that includes it."""
    if file.endswith(".h"):
        own = file.removesuffix(".h") + ".cc"
        includers = (unit for unit in units if f'#include "{file}"' in Path(unit).read_text())
        return own if own in units else next(includers, None)
    return file if file in units else None


def is_clean(unit: str) -> bool:
    command = ["./dev", "-e", "lint", "clang-tidy", "--quiet", unit]
    tidy = subprocess.run(command, capture_output=True, text=True, check=False)
    print(f"clang-tidy {unit}" + (f"\n{tidy.stdout}{tidy.stderr}" if tidy.returncode else ""), flush=True)
    return tidy.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", help="check these instead, by their paths from the project's root")
    parser.add_argument("--all", action="store_true", help="check every file")
    options = parser.parse_args()
    os.chdir(Path(__file__).resolve().parents[1])

    units = write_compile_commands()
    if unknown := [file for file in options.files if not unit_for(file, units)]:
        parser.error(f"the build does not compile {', '.join(unknown)}")
    files = units if options.all else options.files or changed_files()
    chosen = list(dict.fromkeys(unit for file in dict.fromkeys(files) if (unit := unit_for(file, units))))
    if not options.all and not options.files and len(chosen) > FILE_LIMIT:
        print(f"clang-tidy: only the newest {FILE_LIMIT} of {len(chosen)} files are checked; --all checks every file")
        chosen = chosen[:FILE_LIMIT]
    with ThreadPoolExecutor(os.process_cpu_count()) as pool:
        return 0 if all(list(pool.map(is_clean, chosen))) else 1


if __name__ == "__main__":
    sys.exit(main())
