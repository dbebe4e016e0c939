"""Hatchling's hook that puts the tree of tools/dist, which KNASTER_WHEEL_TREE names, into the wheel."""

import os
import re
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

TREE = os.environ.get("KNASTER_WHEEL_TREE")
COMMANDS = ("knaster", "knasterd")
GLIBC_LIBRARY = re.compile(r"(libc|libm|libdl|librt|libpthread|libresolv|libutil|ld-linux-x86-64)\.so\.\d")


def binaries_of(tree: Path) -> list[Path]:
    """The commands and their libraries. What the tree has for C++ programs stays out."""
    commands = [tree / "bin" / command for command in COMMANDS]
    if not all(command.is_file() for command in commands):
        raise ValueError(f"{tree} lacks bin/knaster or bin/knasterd; ./dev tools/dist makes such a tree")
    return commands + [path for path in sorted(tree.glob("lib/*.so*")) if path.name != "libknaster_client.so"]


def platform_tag(binaries: list[Path]) -> str:
    """The oldest manylinux on which they all load."""
    from elftools.elf.elffile import ELFFile

    bundled = {path.name for path in binaries}
    glibc = 17
    for path in binaries:
        with path.open("rb") as file:
            elf: Any = ELFFile(file)  # type: ignore[no-untyped-call]
            if elf["e_machine"] != "EM_X86_64":
                raise ValueError(f"{path} is not for x86-64")
            for entry in elf.get_section_by_name(".dynamic").iter_tags("DT_NEEDED"):
                if entry.needed not in bundled and not GLIBC_LIBRARY.fullmatch(entry.needed):
                    raise ValueError(f"{path} needs {entry.needed}, which is neither in the tree nor part of glibc")
            needs = elf.get_section_by_name(".gnu.version_r")
            for _, versions in needs.iter_versions() if needs else ():
                matches = (re.match(r"GLIBC_2\.(\d+)", version.name) for version in versions)
                glibc = max([glibc, *(int(match[1]) for match in matches if match)])
    return f"manylinux_2_{glibc}_x86_64"


class PlatformWheel(BuildHookInterface):  # type: ignore[type-arg]
    def dependencies(self) -> list[str]:
        return ["pyelftools>=0.32"] if TREE else []

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if not TREE:
            return
        tree = Path(TREE)
        binaries = binaries_of(tree)
        build_data.update(pure_python=False, tag=f"py3-none-{platform_tag(binaries)}")
        for path in [*binaries, tree / "LICENSE", tree / "licenses"]:
            build_data["force_include"][str(path)] = f"knaster/_tree/{path.relative_to(tree)}"
        build_data["force_include"]["build_tools/commands/_knaster_command.py"] = "_knaster_command.py"
        for command in COMMANDS:
            build_data["shared_scripts"][f"build_tools/commands/{command}"] = command
