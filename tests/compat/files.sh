# shellcheck shell=bash source-path=SCRIPTDIR
# The release's .casm files and chip files open, and mean what they meant.
. "$HERE/common.sh"

while read -r -a run; do
    old emit "${run[@]}" -o "${run[0]}.casm"
    expect_same_run "${run[0]}.casm"
done < <(small_runs)
expect_same_run "$RELEASE/tests/fixtures/program_v1.casm"

# Prints a chip file as lines of SECTION.KEY=VALUE, but for the version of its format.
figures() {
    sed 's/;.*//; s/ //g' | awk '/^\[/ { section = substr($0, 2, length - 2) }
                                 /=/ && !/^format=/ { print section "." $0 }'
}

for chip in $(old list chips --csv - | tail -n +2 | cut -d, -f1); do
    old show "$chip" >"$chip.ini"
    figures <"$chip.ini" >old.figures
    new show "$chip.ini" | figures >new.figures
    # A retired figure is not shown. The runs below prove that it still loads, and is a setting.
    grep -v '^runtime.affinity_keeps_slots=' old.figures >shown.figures
    expect_kept "the figures of $chip.ini" shown.figures new.figures
    expect_same_run mla_decode --case tiny --chip "$chip.ini"
    new run softmax -D rows=8 --chip "$chip" --db new.db >/dev/null
done

# Each figure is also a setting.
mapfile -t settings < <(sed -n '/^chip\./! s/^/-D/p' old.figures)
expect_same_run mla_decode --case tiny "${settings[@]}"
