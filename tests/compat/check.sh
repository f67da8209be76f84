#!/usr/bin/env bash
# Holds today's build to what a release offered. `./dev compat` builds both and calls this.
# Usage: check.sh RELEASE BUILD [CHECK...]           RELEASE is its tree, built in RELEASE/build
#        check.sh RELEASE BUILD --cycles [KERNEL...]
set -euo pipefail
HERE=$(realpath "$(dirname "$0")") RELEASE=$(realpath "$1") BUILD=$(realpath "$2")
export HERE RELEASE BUILD LC_ALL=C
shift 2

known=(stores files kernels library names manual)
checks=("${@:-${known[@]}}")
arguments=()
if [[ ${1:-} == --cycles ]]; then
    checks=(cycles) arguments=("${@:2}")
else
    for check in "${checks[@]}"; do
        [[ " ${known[*]} " == *" $check "* ]] ||
            { echo "no check '$check'; there are: ${known[*]}" >&2 && exit 2; }
    done
fi

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
failed=0
for check in "${checks[@]}"; do
    start=$SECONDS verdict=ok
    export BREAKS=$scratch/$check.breaks
    mkdir -p "$scratch/$check"
    env -C "$scratch/$check" bash "$HERE/$check.sh" "${arguments[@]}" && [[ ! -s $BREAKS ]] ||
        verdict=FAILED failed=1
    printf '%-6s %3d s  %s\n' "$verdict" $((SECONDS - start)) "$check"
done
exit "$failed"
