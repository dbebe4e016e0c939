#!/usr/bin/env bash
# The demo itself, apart from the build so that a test can run it. Usage: tour.sh KNASTER KNASTERD [DAEMON_FLAG...]
set -euo pipefail
client=$(realpath "$1")
daemon=$(realpath "$2")
shift 2
cd "$(dirname "$0")/.."

say() { printf '\n%s\n' "$1"; shift; if (($#)); then printf '%s\n' "$@"; fi; }
knaster() { printf '\n$ knaster %s\n' "$*"; "$client" "$@"; }

# Not TMPDIR, which may be too long for a socket's path. The daemon ends when this script closes its input.
folder=$(mktemp -d /tmp/knaster-demo-XXXXXX)
export KNASTER_SERVER=unix:$folder/socket
say "== A private daemon"
coproc "$daemon" --listen "$KNASTER_SERVER" --exit-with-stdin "$@"
# shellcheck disable=SC2034 # The trap uses it.
daemon_input=${COPROC[1]}
trap 'exec {daemon_input}>&-; wait; rm -rf "$folder"' EXIT
read -r ready <&"${COPROC[0]}"
echo "$ready"

say "== An e-graph" \
  "It holds (x * 2) / 2 + y and (x << 1) / 2 + y. Upload it once, and it stays on the device."
knaster upload examples/division.json --as terms
say "Now state that x*2 equals x<<1. Congruence then proves the quotients equal, and after them the sums." \
  "Each line is a class that lost its id, and its representative."
knaster canonicalize @terms --merge examples/division-merges.txt

say "== Optimising an expression" \
  "An egglog program holds (x * 3 + 2 * y) + (5 * x + y * 6) and six rewrites. It saturates, and prints the cheapest form."
knaster run examples/strength.egg --keep sum

say "== A dataflow problem" \
  "main reads a name and a path, escapes only the name, and calls open_file. What is still tainted there?" \
  "The exploded supergraph has a node for each procedure, block and fact: (p * 3 + b) * 3 + f."
knaster explode examples/taint.json --keep taint
say "The facts that hold are the nodes that node 0, the zero fact at main's entry, reaches. With their depths:"
knaster reach @taint --from 0
say "Node 17 (the path, where the file is opened) is reached, and node 16 (the name) is not. This is how:"
knaster path @taint --from 0 --to 17

say "== Matching calls with returns" \
  "main runs text = copy(input) and path = copy(name). Only input is tainted, and so text is, but path is not."
knaster dataflow examples/calls.json --nodes "done"
knaster dataflow examples/calls.json --why done:text --moves

say "== The images are still resident"
knaster ls
say "docs/cli.md describes every command."
