# shellcheck shell=bash source-path=SCRIPTDIR
# Every bundled kernel and case, or those of the kernels named, gives the release's outputs and
# cycles, with L2 cold and warm. This shows that a change of design has changed nothing else. It is
# no promise: a better model or compiler changes cycles.
. "$HERE/common.sh"

compare() {
    local l2 side
    for l2 in cold warm; do
        rm -rf old.out new.out
        for side in old new; do
            $side run "$@" --l2 $l2 --outputs $side.out --db $side.db --json |
                jq .cycles >$side.cycles
        done
        echo "$* --l2 $l2: $(<new.cycles) cycles"
        expect_same "the cycles of $* --l2 $l2" old.cycles new.cycles
        expect_same "the outputs of $* --l2 $l2" old.out new.out
    done
}

kernels=("$@")
(($#)) || mapfile -t kernels < <(kernel_names old)
for kernel in "${kernels[@]}"; do
    compare "$kernel"
    for case in $(case_names old "$kernel"); do
        compare "$kernel" --case "$case"
    done
    while read -r -a run; do
        compare "${run[@]}"
    done < <(small_runs | grep "^$kernel -D")
done
