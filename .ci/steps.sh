#!/usr/bin/env bash
# The steps of tests/run, .ci/run and .ci/full, and their tally. A failed step does not stop the ones after it.

shared=$(realpath -m ../shared)
scratch=$(mktemp -d)
trap './dev bazel shutdown 2>/dev/null; rm -rf "$scratch"' EXIT

passed=0
failed=0
skipped=0
summary=()

# Usage: tally NAME START_SECONDS PASSED FAILED SKIPPED
tally() {
  passed=$((passed + $3)) failed=$((failed + $4)) skipped=$((skipped + $5))
  local state=ok
  if (($4 > 0)); then state=FAILED; fi
  summary+=("$(printf '%-8s %-44s %5d s  passed %d, failed %d' "$state" "$1" $((SECONDS - $2)) "$3" "$4")")
}

not_run() {
  skipped=$((skipped + 1))
  summary+=("$(printf '%-8s %s: %s' 'not run' "$1" "$2")")
}

# Usage: check NAME COMMAND...    Counts as one case.
check() {
  local start=$SECONDS
  echo "== $1"
  if "${@:2}"; then tally "$1" "$start" 1 0 0; else tally "$1" "$start" 0 1 0; fi
}

# Usage: bazel_test NAME ARGUMENT...    Counts each test case. A build error, or no test at all, is a failure.
bazel_test() {
  local start=$SECONDS status=0 events=$scratch/events.json good bad left_out culprits
  echo "== $1"
  rm -f "$events"
  ./dev bazel test --nocache_test_results --keep_going --noshow_progress --build_event_json_file="$events" "${@:2}" ||
    status=$?
  read -r good bad left_out culprits < <(./dev .ci/count_cases.py "$events" || echo 0 1 0)
  if ((bad == 0 && (status != 0 || good == 0))); then bad=1; fi
  tally "$1" "$start" "$good" "$bad" "$left_out"
  # Often the end of the output is all that is kept.
  if [[ -n $culprits ]]; then summary+=("         $culprits"); fi
}

# Usage: test_query NAME QUERY FLAG...    Unlike a pattern, a query also finds the tests tagged manual.
test_query() {
  local labels
  mapfile -t labels < <(./dev bazel query --noshow_progress "$2")
  if ((${#labels[@]} == 0)); then
    echo "No test matches $2"
    tally "$1" "$SECONDS" 0 1 0
    return
  fi
  bazel_test "$1" "${@:3}" "${labels[@]}"
}

tagged() { echo "attr(tags, '[\[ ]$1[,\]]', tests(//...))"; }

# Usage: test_on_simulator SEED...
test_on_simulator() {
  local seed cuda
  if [[ ! -d $shared/cudasim ]]; then
    not_run "CUDA on the simulator" "there is no $shared/cudasim"
    return
  fi
  mapfile -t cuda < <(simulator_flags)
  test_query "CUDA on the simulator" "$(tagged backend) - $(tagged manual) + $(tagged simulator)" "${cuda[@]}"
  for seed in "$@"; do
    test_query "CUDA kernels, seed $seed" "$(tagged backend) ^ //tests/kernels/... - $(tagged manual)" "${cuda[@]}" \
      --test_env=CUDASIM_SEED="$seed"
  done
}

# Usage: counted NAME COMMAND...    The command's last argument becomes a file for its passed, failed and skipped cases.
counted() {
  local start=$SECONDS counts=$scratch/counts good=0 bad=1 left_out=0 status=0
  echo "== $1"
  rm -f "$counts"
  "${@:2}" "$counts" || status=$?
  if [[ -s $counts ]]; then read -r good bad left_out <"$counts"; fi
  if ((bad == 0 && (status != 0 || good == 0))); then bad=1; fi
  tally "$1" "$start" "$good" "$bad" "$left_out"
}

# Usage: test_deployment PART [--long]    Uses the daemon that the last Bazel step built.
test_deployment() { counted "deployment: $1" tests/deploy/run "$@" --counts; }

simulator_flags() {
  echo --test_env=KNASTER_TEST_BACKEND=cuda
  echo --test_env=LD_PRELOAD="$("$shared/cudasim/cudasim" --print-lib)"
  # In seconds, for short, moderate, long and eternal tests. The simulator is far slower than either device.
  echo --test_timeout=300,600,1200,3600
}

test_public_data() {
  local cuda data=--test_env=KNASTER_DATA_DIR=$shared/data
  if [[ ! -d $shared/data || ! -d $shared/cudasim ]]; then
    not_run "public data" "there is no $shared/data or no $shared/cudasim"
    return
  fi
  mapfile -t cuda < <(simulator_flags)
  test_query "public data on the CPU" "$(tagged shared-data)" "$data"
  test_query "public data on the simulator" "$(tagged shared-data)" "$data" "${cuda[@]}"
}

# What examples/demo does on a machine without a GPU. Its objects are those of tests/run, so it only has to link.
demo_without_cuda() {
  local daemon=bazel-bin/server/knasterd actions refusal
  actions=$(./dev bazel aquery --config=cpu --noshow_progress --output=summary 'deps(//client/cli:knaster)') || return
  if [[ $actions != *CppCompile* || $actions == *CudaCompile* ]]; then
    echo "--config=cpu must run g++ and no nvcc: $actions"
    return 1
  fi
  ./dev bazel build --config=cpu --noshow_progress //client/cli:knaster //server:knasterd || return
  examples/tour.sh bazel-bin/client/cli/knaster "$daemon" >"$scratch/tour" || return
  grep '^(Shl (Add' "$scratch/tour" || return
  refusal=$("$daemon" --backend cuda --listen "unix:$scratch/socket" --exit-with-stdin 2>&1 </dev/null) && return 1
  grep 'built without CUDA' <<<"$refusal"
}

# Usage: finish [COUNTS_FILE]
# shellcheck disable=SC2120 # Only tests/run passes one.
finish() {
  if (($# > 0)); then echo "$passed $failed $skipped" >"$1"; fi
  printf '\n'
  printf '%s\n' "${summary[@]}"
  echo "$passed passed, $failed failed$( ((skipped == 0)) || echo ", $skipped skipped")"
  exit $((failed > 0))
}
