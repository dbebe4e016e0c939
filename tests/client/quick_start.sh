#!/usr/bin/env bash
# Usage: quick_start.sh code README                      prints the program that the README begins with
#        quick_start.sh check README PROGRAM KNASTERD    runs it, in an otherwise empty environment
set -euo pipefail

# shellcheck disable=SC2016 # The backticks are Markdown.
code=$(sed -n '/^```cpp$/,/^```$/{/^```$/q;/^```/!p}' "$2")
if [[ $1 == code ]]; then
  echo "$code"
  exit
fi
promised=$(sed -n 's|.*// Prints ||p' <<<"$code")
printed=$(env -i PATH="$(dirname "$4")" "$3")
if [[ -z $promised || $printed != "$promised" ]]; then
  echo "The quick start printed '$printed', not '$promised'" >&2
  exit 1
fi
