# shellcheck shell=bash
# What the checks share. Each one runs in an empty folder, and goes on after it finds a break.
set -euo pipefail

# broken WHAT [DETAIL_FILE]. A file keeps the count, since the caller may be in a subshell.
broken() {
    echo "broken: $1" | tee -a "$BREAKS" >&2
    [[ -z ${2:-} ]] || head -n 8 "$2" | cut -c 1-300 | sed 's/^/    /' >&2
}

# Runs the release. If that fails, the check itself is at fault, and ends.
old() {
    "$RELEASE/build/cubesim" "$@" 2>old.err && return
    broken "the check, as the release fails on: cubesim $*" old.err
    exit 2
}

# Runs today's build. A failure is a break, and the check goes on.
new() {
    "$BUILD/cubesim" "$@" 2>new.err </dev/null || broken "cubesim $*" new.err
}

# expect_same WHAT OLD NEW compares two files or folders, of which the first must hold something.
expect_same() {
    [[ -n $(find "$2" -type f -size +0) ]] || broken "the check of $1, which compares nothing"
    diff -r "$2" "$3" >difference 2>&1 || broken "$1" difference
}

# expect_kept WHAT OLD NEW: every line of the first file is in the second.
expect_kept() {
    [[ -s $2 ]] || broken "the check of $1, which compares nothing"
    comm -23 <(sort "$2") <(sort "$3") | sed 's/^/lost: /' >difference
    [[ ! -s difference ]] || broken "$1" difference
}

# expect_outputs WHAT ARGUMENT... runs today's build, which must write what is in old.out.
expect_outputs() {
    rm -rf new.out
    new "${@:2}" --outputs new.out >/dev/null
    # Today's kernel may write its probes besides.
    find new.out -type f ! -exec sh -c 'test -e "old.out/${1#new.out/}"' sh {} \; -delete
    expect_same "the outputs of $1" old.out new.out
}

# expect_same_run ARGUMENT...: `run` gives the same output bytes in both.
expect_same_run() {
    rm -rf old.out
    old run "$@" --outputs old.out --db old.db >/dev/null
    expect_outputs "$*" run "$@" --db new.db
}

# These two take `old` or `new` first.
kernel_names() { "$1" list kernels --csv - | tail -n +2 | cut -d, -f1; }
case_names() { "$1" show "$2" | sed -n -E '1,/^$/ s/^--   (\w+):.*/\1/p'; }

report_tables() { old help completion | sed -n -E "s/.*--table\) words='(.*)'.*/\1/p"; }

# Every bundled kernel at a small size, as the arguments of `run`. The compiler's own choice of
# split_k may change, and with it the order of a sum, so the products state theirs.
small_runs() {
    cat <<'END'
add_pingpong -D rows=24 -D cols=1000
attention -D q_heads=4 -D kv_heads=2 -D q_len=70 -D kv_len=150 -D causal=true
attention_post --case ragged
attention_post --case ragged_quant
dynamic_quant -D rows=33 -D cols=500
elementwise -D rows=33 -D cols=500 -D op=gelu_erf -D dtype=bf16
gemm_pingpong -D m=256 -D n=512 -D k=256
llama_layer --case ragged
matmul -D m=100 -D n=200 -D k=300 -D split_k=1 -D bias=true -D b_layout=nz
matmul -D m=40 -D n=64 -D k=1024 -D split_k=4 -D dtype=fp32 -D a_layout=col -D batch=2
matmul -D m=70 -D n=96 -D k=160 -D split_k=1 -D dtype=int8 -D dequant=token
mla_decode --case ragged
mla_decode --case ragged_quant --sched static
mla_prefill --case ragged
mla_prolog --case tiny
resolve --case ragged
rmsnorm -D rows=33 -D cols=500
softmax -D rows=33 -D cols=500 -D dtype=fp32
swiglu -D rows=33 -D cols=512
END
}

# code_block PAGE FENCE prints the blocks of a page of the release's manual that open so.
code_block() {
    awk -v fence="\`\`\`$2" '/^```$/ { on = 0 } on; $0 == fence { on = 1 }' "$RELEASE/docs/$1"
}
