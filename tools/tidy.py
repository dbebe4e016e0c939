#!/usr/bin/env python3
"""Runs clang-tidy on every C++ file that has changed, committed or not.

The changes are those since the merge base with KNASTER_LINT_BASE, or else with the first of origin/main, main and the
last tag that HEAD has gone beyond. Without any such base every file counts as changed, unless there are edits that are
not committed. A header is checked through one source that includes it.

Most of clang-tidy's time goes into headers. So when many sources have changed, those that the build joins are checked
as one unit too. That misses an include that a source lacks and an earlier one has.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from compile_commands import joined_sources, write_compile_commands

MOST_SOURCES_APART = 20
# They are included ahead of every source, by g++ only.
PRECOMPILED = re.compile(r"tools/bazel/\w+\.h")


def git(*arguments: str) -> list[str]:
    return subprocess.check_output(["git", *arguments], text=True).splitlines()


def changed_files() -> list[str]:
    edits = git("ls-files", "--others", "--exclude-standard") + git("diff", "--name-only", "HEAD")
    if named := os.environ.get("KNASTER_LINT_BASE"):
        bases = [named]
    else:
        refs = ["refs/remotes/origin/main", "refs/heads/main"]
        bases = [ref for ref in refs if git("for-each-ref", ref)] + git(
            "tag", "--merged", "HEAD", "--sort=-creatordate"
        )
        bases = [base for base in bases if git("rev-list", "-1", f"{base}..HEAD")]
    if not bases:
        return edits or git("ls-files")
    return edits + git("diff", "--name-only", f"{bases[0]}...HEAD")


@cache
def headers_of(file: str) -> frozenset[str]:
    """The project's headers that g++ reads for `file`, directly or not."""
    named = re.findall(r'^#include "(.+\.h)"', Path(file).read_text(), re.MULTILINE)
    # The C++ SDK's public headers are also known by the path that they are installed at.
    direct = {path for name in named if Path(path := re.sub(r"^knaster/", "client/cpp/", name)).is_file()}
    return frozenset(direct.union(*map(headers_of, direct)))


def sources_for(files: list[str], known: list[str]) -> tuple[list[str], list[str]]:
    """The sources to check for the sake of `files`, and the files that none of the `known` sources covers."""
    chosen = [file for file in files if file in known]
    uncovered = []
    for file in (file for file in files if file not in known):
        own = [source for source in known if source == file.removesuffix(".h") + ".cc"]
        source = next((source for source in own + chosen + known if file in headers_of(source)), None)
        if source is None:
            uncovered.append(file)
        elif source not in chosen:
            chosen.append(source)
    return chosen, uncovered


def join(sources: list[str]) -> list[list[str]]:
    # In one unit with its callees, main() would answer for what CLI11 throws at a flag that is declared wrongly.
    joinable = {source for source in sources if not source.endswith("/main.cc")}
    units = [unit for whole in joined_sources() if (unit := [source for source in whole if source in joinable])]
    joined = {source for unit in units for source in unit}
    return units + [[source] for source in sources if source not in joined]


def is_clean(unit: list[str], command: list[str]) -> bool:
    """`command` compiles the first source of `unit`."""
    flags = [flag for flag in command[1:] if flag != unit[0]]
    lines = [(source, *line) for source in unit for line in enumerate(Path(source).read_text().splitlines(), 1)]
    # Pasted rather than included, since some checks look at the main file only.
    with tempfile.NamedTemporaryFile("w", suffix=".cc") as pasted:
        pasted.writelines(f"{text}\n" for _, _, text in lines)
        pasted.flush()
        main_file = pasted.name if len(unit) > 1 else unit[0]
        program = ["./dev", "-e", "lint", "clang-tidy", "--quiet", "--config-file=.clang-tidy"]
        tidy = subprocess.run([*program, main_file, "--", *flags], capture_output=True, text=True, check=False)

    def place(match: re.Match[str]) -> str:
        source, number, _ = lines[min(int(match[1]), len(lines)) - 1]
        return f"{source}:{number}"

    findings = re.sub(rf"{re.escape(pasted.name)}:(\d+)", place, tidy.stdout + tidy.stderr)
    print("clang-tidy " + " ".join(unit) + (f"\n{findings}" if tidy.returncode else ""), flush=True)
    return tidy.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="*", help="check these instead, by their paths from the project's root")
    parser.add_argument("--all", action="store_true", help="check every file, and each source by itself")
    parser.add_argument("--jobs", type=int, default=os.process_cpu_count(), help="default: one for each processor")
    options = parser.parse_args()
    os.chdir(Path(__file__).resolve().parents[1])

    commands = write_compile_commands()
    if not (files := options.files):
        files = git("ls-files", "--cached", "--others", "--exclude-standard") if options.all else changed_files()
        files = [file for file in files if file.endswith((".cc", ".h")) and Path(file).is_file()]
        files = [file for file in files if not PRECOMPILED.fullmatch(file)]
    sources, uncovered = sources_for(sorted(set(files)), list(commands))
    if uncovered and options.files:
        parser.error(f"g++ does not compile {', '.join(uncovered)}")
    if uncovered:
        print(f"clang-tidy: not checked, since g++ does not compile them: {' '.join(uncovered)}")
    apart = options.all or len(sources) <= MOST_SOURCES_APART
    units = [[source] for source in sources] if apart else join(sources)
    print(f"clang-tidy: {len(sources)} sources in {len(units)} units", flush=True)
    with ThreadPoolExecutor(options.jobs) as pool:
        return 0 if all(list(pool.map(lambda unit: is_clean(unit, commands[unit[0]]), units))) else 1


if __name__ == "__main__":
    sys.exit(main())
