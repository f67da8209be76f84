# shellcheck shell=bash source-path=SCRIPTDIR
# A store that the release wrote opens whole: for reading, for writing and for merging.
. "$HERE/common.sh"

write_store() {
    cp "$RELEASE/tests/kernels/gated.lua" "$RELEASE/frontend/kernels/ops.lua" .
    code_block machine-model.md 'ini small.ini' >small.ini
    code_block csv.md 'csv measured.csv' >measured.csv
    printf '%s\n' 'id,kernel,m,rows,note' '层一,matmul,64,,"a ""quoted"", note"' \
        "it's,rmsnorm,,16,=1+1" 'illegal,matmul,0,,' >layers.csv

    # Runs 1 to 4 have values, and leave their outputs to be compared with a rerun's.
    old run mla_decode --case ragged --check --timeline --outputs 1.out
    old run gated.lua --chip small.ini --l2 warm -D hbm.gb_per_s=900 --seed 7 --outputs 2.out
    old emit softmax -D rows=8 -o softmax.casm
    old run softmax.casm --timeline --outputs 3.out
    mkdir inputs && cp 3.out/out.npy inputs/x.npy
    old run softmax -D rows=8 --inputs inputs --outputs 4.out
    # Run 5 fails its comparison, and is stored without figures.
    "$RELEASE/build/cubesim" run softmax -D rows=8 --seed 1 --golden 3.out 2>/dev/null || true
    old run gemm_pingpong -D m=256 -D n=512 -D k=256 --timing-only --timeline
    old sweep matmul -D m=128 -D n=256 -D cube_tile=64x64x64,512x512x512 --sched fifo,static
    old sweep --configs layers.csv
    old sweep softmax -D rows=8,16,24 --shard 1/2 --check
    old tune matmul -D m=128 -D n=128 -D k=128 --budget 4
    old validate measured.csv
    old validate "$RELEASE/tests/driver/sweep/op_summary.csv"
    mv cubesim.db old.db
    # A rerun has only the store to go by.
    rm gated.lua ops.lua small.ini softmax.casm
} >/dev/null

ask() { sqlite3 -bail "$@"; }

# Prints a query for each table and view of the release's store, which names all its columns.
queries() {
    ask old.db "SELECT format('SELECT %Q, %s FROM \"%w\";', t.name,
                              group_concat(format('\"%w\".\"%w\"', t.name, c.name)), t.name)
                FROM sqlite_master t, pragma_table_info(t.name) c
                WHERE t.type IN ('table', 'view') GROUP BY t.name"
}

rows() {
    { sqlite3 -quote "$1" <rows.sql 2>sql.err || broken "the tables and views of $1" sql.err; } |
        sort
}

cells() { echo "$2" && ask :memory: ".import --csv $1 t" "SELECT $2 FROM t"; }

# The release's columns of a CSV report hold the same cells in today's.
expect_same_cells() {
    local columns
    old "$@" --db old.db --csv old.csv >/dev/null
    rm -f new.csv
    new "$@" --db new.db --csv new.csv >/dev/null
    columns=$(head -n 1 old.csv | sed -E 's/[^,]+/t."&"/g')
    cells old.csv "$columns" >old.cells
    cells new.csv "$columns" >new.cells 2>&1 || true
    expect_same "the cells of: cubesim $*" old.cells new.cells
}

spans() { jq '[.traceEvents[] | select(.ph == "X")] | length' "$1"; }

check_reports() {
    local run sweep table
    for run in $(ask old.db 'SELECT id FROM runs ORDER BY id'); do
        expect_same_cells report "$run"
        new report "$run" --db new.db >/dev/null
    done
    for run in 1 3 6; do
        for table in $(report_tables); do
            expect_same_cells report $run --table "$table"
        done
        old report $run --db old.db --trace old.json
        new report $run --db new.db --trace new.json --html run.html
        (($(spans new.json) >= $(spans old.json))) || broken "the trace of run $run lacks spans"
    done
    for sweep in $(ask old.db 'SELECT id FROM sweeps'); do
        expect_same_cells report --sweep "$sweep"
        new report --sweep "$sweep" --db new.db --table summary --html sweep.html >/dev/null
    done
    expect_same_cells list runs
    expect_same_cells list sweeps
    new compare 2 4 6 --db new.db >/dev/null
}

check_reruns() {
    local run
    for run in 1 2 3 4; do
        rm -rf old.out && mv $run.out old.out
        expect_outputs "a rerun of run $run" rerun $run --db new.db
    done
    for run in $(ask old.db 'SELECT id FROM runs WHERE id > 4'); do
        new rerun "$run" --db new.db >/dev/null
    done
}

write_store
queries >rows.sql
rows old.db >old.rows
for table in $(ask old.db "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')"); do
    grep -q "^'$table'," old.rows || broken "the check, whose store has nothing in $table"
done

cp old.db new.db
check_reports
rows new.db >new.rows
expect_same "the rows of a store that has been read" old.rows new.rows

check_reruns
new sweep --configs layers.csv --l2 warm --db new.db >/dev/null
rows new.db >new.rows
expect_kept "the rows of a store that has been added to" old.rows new.rows
[[ $(ask new.db 'PRAGMA integrity_check') == ok ]] || broken "the integrity of that store"

cp old.db shard.db
new merge shard.db --db merged.db >/dev/null
rows merged.db >new.rows
expect_same "the rows of a store that has been merged into an empty one" old.rows new.rows
