#!/bin/bash
# Provides the programs and libraries of one group, and writes build/deps/GROUP.sh, which puts them in
# the environment.
#
#     scripts/setup.sh build|test|lint|conda
#
# DEPS=conda|apt|system chooses where they come from; without it, the first of these that works.
# shellcheck disable=SC2329  # The from_* functions are called by name.
set -euo pipefail

group=${1:?usage: scripts/setup.sh build|test|lint|conda}
root=$(cd "$(dirname "$0")/.." && pwd)
# Resolved, as checkouts that share these through a link would otherwise delete and remake them in turn.
deps=$(realpath -m "${DEPS_DIR:-$root/build/deps}")
prefix=$deps/$group
settings=$deps/$group.sh

case $group in
build)
    specification=$root/environment.yml
    debian_packages=(g++ cmake ninja-build libhdf5-dev libdeflate-dev zlib1g-dev libzstd-dev liblzma-dev
        libcli11-dev libfmt-dev libsimdjson-dev libabsl-dev libutf8proc-dev libsqlite3-dev libgtest-dev
        libdw-dev libgmock-dev librapidcheck-dev tzdata)
    programs=("${CXX:-c++}" cmake ninja)
    ;;
test)
    specification=$root/scripts/environment-test.yml
    debian_packages=(python3-h5py python3-pandas python3-pytest python3-pytest-xdist python3-selenium hdf5-tools sqlite3)
    programs=(python3 pytest)
    ;;
lint)
    specification=$root/scripts/environment-lint.yml
    debian_packages=() # Debian's LLVM is too old to agree with the pinned one.
    programs=(clang-format clang-tidy ruff mypy shellcheck)
    ;;
conda)
    specification=$root/packaging/conda/environment.yml
    debian_packages=()
    programs=(rattler-build)
    ;;
*) echo "setup: unknown group '$group'" >&2 && exit 2 ;;
esac

say() { echo "setup: $*" >&2; }

# Each from_* function prints the shell settings that its way needs, or fails.

from_conda() {
    local manager
    manager=$(command -v micromamba mamba conda | head -n 1) || true
    [[ -n $manager ]] || { [[ ${DEPS:-} != conda ]] || say "micromamba, mamba and conda are not on PATH"; return 1; }
    say "making the $group environment in $prefix with ${manager##*/}"
    # The three managers read an environment file's channels differently, but agree on these flags.
    local packages
    mapfile -t packages < <(sed -n 's/^  - \([^ ]*\).*/\1/p' "$specification")
    [[ $(uname -m) != aarch64 ]] || packages=("${packages[@]/_linux-64/_linux-aarch64}")
    rm -rf "$prefix"
    local create=("$manager" create --yes --quiet --override-channels --channel conda-forge --prefix)
    "${create[@]}" "$prefix" "${packages[@]}" >&2 || { rm -rf "$prefix"; return 1; }
    printf "export PATH=%q:\"\$PATH\"\n" "$prefix/bin"
    [[ $group == build ]] || return 0
    # These let libsextant load beside any libstdc++ since GCC 7's; see cmake/Library.cmake. Neither can share an
    # environment with Arrow.
    "${create[@]}" "$prefix/opt/abseil" --no-deps libabseil-static=20220623.0 >&2 || return 1
    "${create[@]}" "$prefix/opt/old-libstdcxx" libstdcxx-ng=7 >&2 || return 1
    printf 'export absl_ROOT=%q SEXTANT_OLD_LIBSTDCXX=%q\n' "$prefix/opt/abseil" "$prefix/opt/old-libstdcxx/lib/libstdc++.so.6"
    # Only its debuginfod server needs the 180 MB that it asks for.
    "${create[@]}" "$prefix/opt/elfutils" --no-deps 'elfutils>=0.194' >&2 || return 1
    printf 'export elfutils_ROOT=%q\n' "$prefix/opt/elfutils"
    local tool
    tool=$prefix/bin/$(uname -m)-conda-linux-gnu
    printf 'export CC=%q CXX=%q CMAKE_PREFIX_PATH=%q HDF5_ROOT=%q\n' "$tool-gcc" "$tool-g++" "$prefix" "$prefix"
    [[ -d /usr/share/zoneinfo ]] || printf 'export TZDIR=%q\n' "$prefix/share/zoneinfo"
}

from_apt() {
    command -v apt-get >/dev/null && ((${#debian_packages[@]} > 0)) || return 1
    "$root/scripts/apt-install.sh" "${debian_packages[@]}" >&2 || return 1
    # Debian's Python, not another that comes earlier on PATH, has Debian's modules.
    [[ $group != test ]] || echo 'export PYTHON=/usr/bin/python3'
}

from_system() {
    local program missing=()
    for program in "${programs[@]}"; do command -v "$program" >/dev/null || missing+=("$program"); done
    ((${#missing[@]} == 0)) || { say "not on PATH: ${missing[*]}"; return 1; }
    say "using the system's $group tools and libraries"
}

case ${DEPS:-} in
'') ways=(conda apt system) ;;
conda | apt | system) ways=("$DEPS") ;;
*) say "DEPS must be conda, apt or system, not '$DEPS'" && exit 2 ;;
esac

version=$(cksum <"$specification" | cut -d ' ' -f 1)
for way in "${ways[@]}"; do
    if [[ -f $settings && $(head -n 1 "$settings") == "# $way $version $prefix" ]]; then exit 0; fi
done

mkdir -p "$deps"
for way in "${ways[@]}"; do
    if lines=$("from_$way"); then
        printf '# %s %s %s\n%s\n' "$way" "$version" "$prefix" "$lines" >"$settings"
        exit 0
    fi
done
say "cannot provide what '$group' needs. Put micromamba on PATH, or install what ${specification#"$root"/} lists."
exit 1
