#!/bin/bash
# usage: bundle-libraries.sh BUILD_DIR PREFIX BINARY...      Run by `cmake --install`.
# Copies the libraries that the binaries load from outside the system's folders, with their licences, so that
# the installation outlives the environment it was built in. A BINARY is a path below both folders.
set -euo pipefail
build=$1 prefix=$2
shift 2
bundle=$prefix/lib/sextant/lib

# Prints "NAME PATH" for each library to carry.
foreign_libraries() {
    (cd "$build" && ldd "$@") | sed -nE 's|^\t(\S+) => (/.*) \(0x[0-9a-f]+\)$|\1 \2|p' |
        awk '$2 !~ "^(/usr)?/lib(64)?/" && !seen[$1]++'
}

rm -rf "$bundle" "$prefix/lib/sextant/share"
libraries=$(foreign_libraries "$@")
[ -n "$libraries" ] || exit 0
mkdir -p "$bundle"

# Abseil may be compiled in.
mapfile -t paths < <(sed -n 's/^absl_DIR:PATH=\(.*\)/\1\/abslConfig.cmake/p' "$build/CMakeCache.txt")
while read -r name path; do
    install -m 644 "$path" "$bundle/$name"
    paths+=("$path")
done <<< "$libraries"
"$(dirname "$0")/collect-licences.sh" "$prefix/share/doc/sextant/licenses" "${paths[@]}"
