#!/usr/bin/env bash
# The daemon's flags, and what a stock client gets from reflection and health.
set -euo pipefail
daemon=$1
log=$TEST_TMPDIR/log

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# Usage: refuses STATUS TEXT FLAG...
refuses() {
  local expected=$1 text=$2 status=0
  shift 2
  CUDA_VISIBLE_DEVICES='' "$daemon" --exit-with-stdin "$@" </dev/null >"$log" 2>&1 || status=$?
  [[ $status == "$expected" ]] || fail "knasterd $* exited with $status: $(<"$log")"
  grep -qF -- "$text" "$log" || fail "knasterd $* printed: $(<"$log")"
}

# Usage: answers TEXT METHOD REQUEST
answers() {
  grpcurl -plaintext -d "$3" "$address" "$2" 2>&1 | tr -d ' \n' >"$log" || true
  grep -qF -- "$1" "$log" || fail "$2 answered: $(<"$log")"
}

refuses 2 --block-size --block-size 0
refuses 2 --blocks-per-wave --blocks-per-wave 0
refuses 2 --memory-limit --memory-limit lots
refuses 2 'must not be zero' --memory-limit 0
refuses 2 'must not be zero' --host-memory-limit 0
refuses 2 'the path is empty' --data-dir ''
for quota in lots -1 a= a=-1 a=1=2; do refuses 2 'does not end with a limit' --quota="$quota"; done
refuses 2 'does not end with a limit' --image-quota a=1.5
refuses 2 'the name of a workspace' --quota =1GiB
refuses 2 'the second limit' --image-quota a=1 --image-quota a=2
refuses 1 'cannot use --data-dir' --listen 127.0.0.1:0 --data-dir "$daemon/data"
refuses 1 'no usable GPU' --backend cuda --listen 127.0.0.1:0
refuses 1 'neither HOST:PORT nor unix:PATH' --listen 7470
refuses 1 'pass --insecure' --listen 0.0.0.0:0

coproc served { CUDA_VISIBLE_DEVICES='' exec "$daemon" --exit-with-stdin --listen 127.0.0.1:0 2>"$TEST_TMPDIR/messages"; }
read -r _ _ address <&"${served[0]}"
grep -q 'using the CPU.*no usable GPU' "$TEST_TMPDIR/messages" || fail "auto did not say what it took"
refuses 1 'cannot listen' --listen "$address"

[[ $(grpcurl -plaintext "$address" list) == *knaster.v1.EGraphService* ]] || fail "reflection lists no EGraphService"
answers '"SERVING"' grpc.health.v1.Health/Check '{}'
# The columns are [0, 1] and [1, 2].
answers '"nodes":"3"' knaster.v1.GraphService/UploadGraph \
  '{"name": "g", "graph": {"sources": "AAAAAAEAAAA=", "targets": "AQAAAAIAAAA=", "node_names": ["a", "b", "c"]}}'
answers '"names":["b","c"]' knaster.v1.GraphService/Reach \
  '{"name": "g", "sources": {"ids": {"names": ["b"]}}, "format": "NODE_SET_FORMAT_NAMES"}'
answers '"representative":{"values":[4,4]}' knaster.v1.EGraphService/CompactUnions \
  '{"pairs": {"left": {"values": [9, 12]}, "right": {"values": [4, 9]}}, "id_format": "ID_FORMAT_VALUES"}'
answers '"name":"g"' knaster.v1.ImageService/ListImages '{}'
answers 'NotFound' knaster.v1.ImageService/GetImage '{"name": "h"}'

# gRPC alone would take over a socket that is in use.
socket=$(mktemp -d /tmp/knaster.XXXXXX)/socket
exec {listening}< <("$daemon" --exit-with-stdin --listen "unix:$socket" < <(while [[ -d ${socket%/*} ]]; do sleep 0.1; done))
trap 'rm -r "${socket%/*}"' EXIT
read -r _ <&"$listening"
refuses 1 'another process is listening' --listen "unix:$socket"
