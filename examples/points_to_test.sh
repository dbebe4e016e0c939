#!/usr/bin/env bash
# Runs the points-to example as its first lines say, and compares all that it finds. Usage: points_to_test.sh KNASTER
set -euo pipefail
KNASTER_SERVER='' "$1" --backend cpu run examples/points_to.egg -F examples/points_to >"$TEST_TMPDIR/printed"
sed -n 's/^ *(points-to "\([^"]*\)" "\([^"]*\)").*/\1=\2/p' "$TEST_TMPDIR/printed" | sort |
  diff - <(printf '%s\n' box=Box cat=Cat dog=Dog name=Tag pet=Cat pet=Dog same=Box tag=Tag)
