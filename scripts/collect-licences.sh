#!/bin/bash
# usage: collect-licences.sh FOLDER LIBRARY...
# Copies the licence of each conda package that one of the libraries comes from into a folder of its own.
set -euo pipefail
licenses=$1
shift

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
    # The LGPL only adds to the GPL, and wants whoever gets the library to be told where its source is.
    if [[ $name = elfutils ]]; then
        echo "Its source: https://sourceware.org/elfutils/ftp/$(record_field "$1" version)/" >> "$licenses/$name/SUMMARY"
        cp /usr/share/common-licenses/GPL-3 "$licenses/$name/" 2>/dev/null ||
            echo "warning: this system has no text of the GPL to put beside that of $name" >&2
    fi
}

declare -A files_of=()
for path in "$@"; do
    path=$(realpath "$path")
    environment=${path%/lib/*}
    if [ -d "$environment/conda-meta" ]; then files_of[$environment]+="\"${path#"$environment"/}\""$'\n'; fi
done

for environment in "${!files_of[@]}"; do
    # CLI11 has only headers, but is compiled in.
    while read -r record; do
        copy_licence "$record"
    done < <(grep -lF "${files_of[$environment]}\"include/CLI/CLI.hpp\"" "$environment"/conda-meta/*.json)
done
