# shellcheck shell=bash source-path=SCRIPTDIR
# The commands in the release's README and manual still work as they are written there.
. "$HERE/common.sh"
cubesim() { new "$@" >/dev/null; }

# Saves each block whose fence names a file, and prints each example of a command.
examples() {
    awk '/^```$/ { file = language = "" }
         file { print >file }
         language == "sh" && sub(/^(build\/)?cubesim /, "cubesim ")
         /^```[a-z]/ { language = substr($1, 4); file = $2 }' "$1"
}

for page in "$RELEASE/README.md" "$RELEASE"/docs/*.md; do
    folder=$(basename "$page" .md)
    mkdir "$folder"
    (cd "$folder" && examples "$page" >commands && eval "$(<commands)")
done
(($(cat ./*/commands | wc -l) > 30)) || broken "the check, which finds too few examples"
