#!/usr/bin/env bash
# Tests ./dev on a machine without micromamba, against a folder that stands in for its releases.
set -euo pipefail

project=$TEST_TMPDIR/project
release=$TEST_TMPDIR/releases/$(sed -n 's/^micromamba_release=//p' dev)
calls=$TEST_TMPDIR/creates
mkdir -p "$project/tools/env" "$release" "$TEST_TMPDIR/bin"
cp dev "$project"
for environment in build other; do
  echo "$environment" | tee "$project/tools/env/$environment".{txt,lock} >/dev/null
done
printf '#!/usr/bin/env bash\necho hello\n' >"$project/tools/hello"
chmod +x "$project/tools/hello"
for tool in bash chmod curl cut dirname env flock mkdir mv printenv readlink rm sha256sum sleep touch uname; do
  ln -s "$(command -v "$tool")" "$TEST_TMPDIR/bin"
done

cat >"$release/micromamba-linux-64" <<EOF
#!/usr/bin/env bash
command=\$1
until [[ \$1 == --prefix ]]; do shift; done
case \$command in
  create) echo "\$2" >>"$calls"; sleep 0.3; mkdir -p "\$2" ;;
  shell) echo "export CONDA_PREFIX='\$2'" ;;
esac
EOF

dev() {
  env -i PATH="$TEST_TMPDIR/bin" HOME="$TEST_TMPDIR" KNASTER_MICROMAMBA_RELEASES="file://$TEST_TMPDIR/releases" \
    "$project/dev" "$@"
}

fail() {
  echo "FAILED: $1" >&2
  exit 1
}

# Usage: expect STATUS PATTERN ARGUMENT...
expect() {
  local status=0 output
  output=$(dev "${@:3}" 2>&1) || status=$?
  [[ $status == "$1" && $output =~ $2 ]] || fail "dev ${*:3} gave status $status and: $output"
}

expect 2 "usage"
expect 2 "no environment is called absent" -e absent true
expect 1 "cannot fetch" true

sha256sum <<<"something else" >"$release/micromamba-linux-64.sha256"
expect 1 "not the published" true
[[ -z $(find "$TEST_TMPDIR/.cache" -name 'micromamba*') ]] || fail "a refused download was kept"
[[ ! -e $calls ]] || fail "a refused download was run"

sha256sum "$release/micromamba-linux-64" >"$release/micromamba-linux-64.sha256"
first_users=()
for _ in 1 2 3 4; do
  expect 0 "/envs/build-" printenv CONDA_PREFIX &
  first_users+=($!)
done
for user in "${first_users[@]}"; do wait "$user"; done
[[ $(wc -l <"$calls") == 1 ]] || fail "four first users installed $(wc -l <"$calls") times"

rm -r "$release"
expect 0 "/envs/other-" "$project/dev" -e other printenv CONDA_PREFIX
expect 0 "^hello$" tools/hello
