# shellcheck shell=bash source-path=SCRIPTDIR
# Every name that the release offered still exists: commands, flags, settings, kernels and their
# parameters and cases, the Lua vocabulary, and the names in JSON and CSV.
. "$HERE/common.sh"

# expect_names WHAT LISTER ARGUMENT...: the lister takes `old` or `new`, and prints a name a line.
expect_names() {
    "$2" old "${@:3}" >old.names
    "$2" new "${@:3}" >new.names || true
    expect_kept "$1" old.names new.names
}

# The flags go through the parser itself, in each spelling. --help keeps the command from running.
for command in $(old help completion | sed -n -E 's/^ +(\w+)\) flags=.*/\1/p'); do
    read -r -a flags < <(old "$command" --help |
        sed -n -E 's/^  ((-\w), )?(--[a-z0-9-]+)( [A-Z]\S*)?.*/\2 \4 \3 \4/p' |
        sed -E 's/^ +[A-Z]\S*//; s/ [A-Z]\S*/ a=1/g' | paste -s -d' ')
    old "$command" "${flags[@]}" --help >/dev/null
    new "$command" "${flags[@]}" --help >/dev/null
done
new --version >/dev/null

choices() {
    "$1" help completion | sed -n -E "s/^ +([a-z0-9-]+).*\).* words='(.*)' ;;/\1 \2/p" |
        awk '{ for (i = 2; i <= NF; i++) print $1, $i }'
}
expect_names "the words that commands and flags take" choices

options() { "$1" help settings | grep -o -E '^  opt\.[a-z_0-9]+'; }
expect_names "the options" options

parameters() { "$1" show "$2" | sed -n -E '1,/^$/ s/^--   (\w+)=.*/\1/p' && case_names "$@"; }
for kernel in $(kernel_names old); do
    expect_names "the parameters and cases of $kernel" parameters "$kernel"
done

cat >vocabulary.lua <<'END'
return kernel { build = function()
  for name in pairs(_G) do print("name " .. name) end
  for _, module in ipairs { "ops", "mla" } do
    for name in pairs(require(module)) do print("name " .. module .. "." .. name) end
  end
end }
END
vocabulary() { "$1" emit vocabulary.lua --stage graph >/dev/null && grep '^name ' "$1.err"; }
expect_names "the Lua vocabulary" vocabulary

json_names() { "$@" --db "$1.db" --json | jq -r 'keys[]'; }
csv_names() { "$@" --db "$1.db" --csv "$1.csv" >/dev/null && head -n 1 "$1.csv" | tr , '\n'; }
expect_names "the JSON of run" json_names run mla_decode --case tiny --timeline
expect_names "the JSON of run" json_names run softmax -D rows=8 --check
expect_names "the JSON of tune" json_names tune softmax -D rows=8 --budget 2
for table in $(report_tables); do
    expect_names "the columns of table $table" csv_names report 1 --table "$table"
done
code_block csv.md 'csv measured.csv' >measured.csv
while read -r -a command; do
    expect_names "the columns of: cubesim ${command[*]}" csv_names "${command[@]}"
done <<'END'
sweep softmax -D rows=8,16
validate measured.csv
compare 1 2
list kernels
list chips
list runs
list sweeps
END
