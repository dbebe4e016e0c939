"""A contender that times a shell command, which reads the workload in the folder $1 and prints its answer, into a file.

Usage: file_to_file.py COMMAND FOLDER REPETITIONS BUDGET_SECONDS THREADS. The command gets THREADS as $2.
"""

import json
import subprocess
import sys
import tempfile
import time
import zlib


def main() -> None:
    command, folder, repetitions, budget, threads = sys.argv[1:]
    shell = ["bash", "-o", "pipefail", "-c", command, "-", folder, threads]
    deadline = time.monotonic() + float(budget)
    for _ in range(int(repetitions)):
        with tempfile.TemporaryFile(dir=folder) as output:
            start = time.perf_counter()
            subprocess.run(shell, stdout=output, check=True)
            seconds = time.perf_counter() - start
            output.seek(0)
            print(json.dumps({"seconds": seconds, "query": 0, "answer": f"{zlib.crc32(output.read()):08x}"}))
        if time.monotonic() >= deadline:
            return


if __name__ == "__main__":
    main()
