#!/usr/bin/env python3
"""Usage: forget_prefix.py FILE... Makes the paths into the conda environment that these binaries hold lead nowhere.

OpenSSL has that prefix built in, as the place of its configuration, providers, engines and authorities. On another
machine, whoever can write there would run code in every program that loads the library, a user's own program too.
"""

import os
import sys
from pathlib import Path


def main() -> None:
    prefix = os.environb[b"CONDA_PREFIX"]
    # Only root could make this folder. The length is the same, so that nothing in the file moves.
    nowhere = b"/nonexistent/".ljust(len(prefix), b"_")[: len(prefix)]
    for file in map(Path, sys.argv[1:]):
        contents = file.read_bytes()
        if prefix in contents:
            file.write_bytes(contents.replace(prefix, nowhere))


if __name__ == "__main__":
    main()
