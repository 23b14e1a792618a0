#!/bin/bash
# usage: bundle-libraries.sh BUILD_DIR PREFIX BINARY...      Run by `cmake --install`.
# Copies the libraries that the binaries load from outside the system's folders, with their licences, so that
# the installation outlives the environment it was built in. A BINARY is a path below both folders.
set -euo pipefail
build=$1 prefix=$2
shift 2
bundle=$prefix/lib/sextant/lib
licenses=$prefix/share/doc/sextant/licenses

# Prints "NAME PATH" for each library to carry.
foreign_libraries() {
    (cd "$build" && ldd "$@") | sed -nE 's|^\t(\S+) => (/.*) \(0x[0-9a-f]+\)$|\1 \2|p' |
        awk '$2 !~ "^(/usr)?/lib(64)?/" && !seen[$1]++'
}

# usage: record_field FILE KEY     A text field of one of conda's package records.
record_field() { sed -nE "s|^ {2,4}\"$2\": \"(.*)\",?$|\1|p" "$1"; }

# usage: copy_licence RECORD
copy_licence() {
    local environment=${1%/conda-meta/*} name texts
    name=$(record_field "$1" name)
    texts=$(record_field "$1" extracted_package_dir)/info/licenses
    mkdir -p "$licenses/$name"
    echo "$name $(record_field "$1" version), from conda-forge: $(record_field "$1" license)" > "$licenses/$name/SUMMARY"
    if [ -d "$texts" ]; then
        cp -RL "$texts/." "$licenses/$name/"
    elif [[ $name =~ ^lib(gcc|stdcxx|gomp)$ ]]; then
        cp -L "$environment"/share/licenses/gcc*/RUNTIME.LIBRARY.EXCEPTION "$licenses/$name/" 2>/dev/null || true
        cp /usr/share/common-licenses/GPL-3 "$licenses/$name/" 2>/dev/null || true
    elif [[ $name != libsqlite ]]; then # That is in the public domain.
        echo "warning: the licence text of $name is no longer in conda's package cache" >&2
    fi
}

rm -rf "$bundle" "$prefix/lib/sextant/share"
libraries=$(foreign_libraries "$@")
[ -n "$libraries" ] || exit 0
mkdir -p "$bundle"

declare -A files_of=()
while read -r name path; do
    path=$(realpath "$path")
    install -m 644 "$path" "$bundle/$name"
    environment=${path%/lib/*}
    if [ -d "$environment/conda-meta" ]; then files_of[$environment]+="\"${path#"$environment"/}\""$'\n'; fi
done <<< "$libraries"

for environment in "${!files_of[@]}"; do
    # CLI11 has only headers, but is compiled in.
    while read -r record; do
        copy_licence "$record"
    done < <(grep -lF "${files_of[$environment]}\"include/CLI/CLI.hpp\"" "$environment"/conda-meta/*.json)
done
