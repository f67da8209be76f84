# shellcheck shell=bash source-path=SCRIPTDIR
# The release's kernels, run as a user's own files, give the same output bytes.
. "$HERE/common.sh"
RANDOM_KERNELS=40

# In with_modules/ a kernel finds the release's modules beside it. In alone/ it gets today's.
cp -r "$RELEASE/frontend/kernels" with_modules
mkdir alone
for kernel in $(kernel_names old); do
    cp "with_modules/$kernel.lua" alone
    small_runs | grep "^$kernel " >/dev/null || broken "the check, which never runs $kernel"
done
while read -r -a run; do
    expect_same_run "with_modules/${run[0]}.lua" "${run[@]:1}"
    expect_outputs "alone/${run[*]}" run "alone/${run[0]}.lua" "${run[@]:1}" --db new.db
done < <(small_runs)

for kernel in "$RELEASE"/tests/kernels/*.lua; do
    expect_same_run "$kernel"
done

# The release's generator reaches the corners of the vocabulary. Its kernels give the same bits
# under any tiles. It prints them among its notices, and some of them are not legal.
compared=0
for ((seed = 0; seed < RANDOM_KERNELS; seed++)); do
    old emit "$RELEASE/tests/frontend/property/generator.lua" --seed $seed --stage graph >/dev/null
    sed -n '/^return kernel/,/^end }/p' old.err >random$seed.lua
    rm -rf old.out
    "$RELEASE/build/cubesim" run random$seed.lua --outputs old.out --db old.db &>/dev/null ||
        continue
    expect_outputs "the generator's kernel for --seed $seed" run random$seed.lua --db new.db
    compared=$((compared + 1))
done
((2 * compared > RANDOM_KERNELS)) || broken "the check, as only $compared random kernels ran"
