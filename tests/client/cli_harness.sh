# shellcheck shell=bash
# Sourced by the tests of the knaster command. Each test_ function gets an empty workspace on one shared daemon.
set -euo pipefail
root=$PWD
# shellcheck disable=SC2034 # The tests use it.
examples=$root/examples
backend=${KNASTER_TEST_BACKEND:-cpu}
program=$root/client/cli/knaster
knasterd=${KNASTER_TEST_DAEMON:-$root/server/knasterd}
cd "$TEST_TMPDIR"

sockets=$(mktemp -d /tmp/knaster-test-XXXXXX)
export KNASTER_SERVER=unix:$sockets/socket
mkfifo daemon-input daemon-output
"$knasterd" --listen "$KNASTER_SERVER" --backend "$backend" --exit-with-stdin <daemon-input >daemon-output &
daemon=$!
# shellcheck disable=SC2034 # The trap uses it.
exec {daemon_input}>daemon-input {daemon_output}<daemon-output
trap 'kill -CONT $daemon; exec {daemon_input}>&-; wait $daemon; rm -rf "$sockets"' EXIT
read -r -u "$daemon_output"

knaster() { "$program" --backend "$backend" "$@"; }
private() { KNASTER_SERVER='' knaster "$@"; }

fail() {
  echo "FAILED in $KNASTER_WORKSPACE: $*" >&2
  exit 1
}

# prints TEXT COMMAND...: it succeeds with exactly this output. TEXT has | for a line break and : for a tab.
prints() {
  local expected=$1 actual
  shift
  actual=$("$@" 2>stderr | tr '\n\t' '|:') || fail "$* failed: $(cat stderr)"
  [[ $actual == "$expected" ]] || fail "$* printed '$actual', not '$expected'"
}

# mentions PATTERN COMMAND...: it succeeds, and its output or messages match.
mentions() {
  local pattern=$1
  shift
  "$@" >both 2>&1 || fail "$* failed: $(cat both)"
  grep -q -- "$pattern" both || fail "$* said '$(cat both)', not '$pattern'"
}

# exits STATUS TEXT COMMAND...: it fails with this message and prints no result.
exits() {
  local expected=$1 text=$2 status=0
  shift 2
  "$@" >stdout 2>stderr || status=$?
  [[ $status == "$expected" && ! -s stdout ]] || fail "$* exited with $status: $(cat stdout stderr)"
  grep -qF -- "$text" stderr || fail "$* said '$(cat stderr)', not '$text'"
}

eventually() {
  for _ in {1..400}; do
    if "$@"; then return; fi
    sleep 0.05
  done
  fail "never true: $*"
}

# serve NAME FLAG...: a daemon at unix:$sockets/NAME, with the data directory NAME.data. It ends with this script.
declare -A served
serve() {
  local input output
  rm -f "$1.input" "$1.output"
  mkfifo "$1.input" "$1.output"
  "$knasterd" --listen "unix:$sockets/$1" --backend "$backend" --exit-with-stdin --data-dir "$1.data" "${@:2}" \
    <"$1.input" >"$1.output" {daemon_input}>&- &
  served[$1]=$!
  # shellcheck disable=SC2034 # It only holds the pipe open.
  exec {input}>"$1.input" {output}<"$1.output"
  read -r -u "$output"
}
crash() {
  kill -KILL "${served[$1]}"
  wait "${served[$1]}" 2>/dev/null || true
}
at() { knaster --server "unix:$sockets/$1" "${@:2}"; }
# Name, version and retention.
held() { at "$@" ls | awk '{print $1, $3, $(NF - 1)}'; }

run_tests() {
  local test
  for test in $(compgen -A function "test_${TESTBRIDGE_TEST_ONLY:-}"); do
    echo "$test"
    export KNASTER_WORKSPACE=$test
    "$test"
  done
}
