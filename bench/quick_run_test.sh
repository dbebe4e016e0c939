#!/usr/bin/env bash
# Runs every generated case at a tiny size, which checks Knaster's answers against the workloads' own. No time is judged.
set -euo pipefail
mkdir "$TEST_TMPDIR/programs"
for program in "$@"; do ln -s "$PWD/$program" "$TEST_TMPDIR/programs"; done
# The sandbox's own temporary folder may be too long a path for a Unix socket.
TMPDIR=/tmp PYTHONDONTWRITEBYTECODE=1 bench/run --quick --no-peers --repetitions 2 --programs "$TEST_TMPDIR/programs" \
  --workloads "$TEST_TMPDIR/workloads" --json "$TEST_TMPDIR/samples.json" --data "$TEST_TMPDIR/no-data"
