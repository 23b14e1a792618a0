#!/bin/bash
# usage: scripts/with.sh build scripts/check-wheel.sh WHEEL       Needs micromamba.
# An ordinary user installs the wheel outside the checkout, with no index, and uses it on several Pythons.
set -euo pipefail
package=${1:?usage: $0 WHEEL}
checkout=$(cd "$(dirname "$0")/.." && pwd)
max_installed_mb=25
umask 022
scratch=$(mktemp -d /tmp/sextant-wheel.XXXXXX)
trap 'rm -rf "$scratch"' EXIT
chmod 755 "$scratch"
home=$scratch/home
data=tests/data/slurm-22.05

# shellcheck source=scripts/check-common.sh
source "$checkout/scripts/check-common.sh"

prepare() {
    mkdir -p "$home" "$scratch/old"
    cp "$package" "$home/"
    (cd "$checkout" && cp -R --parents $data tests/data/recording-stacks tests/python examples/notebook README.md docs/python.md "$home/")
    [ "$(id -u)" != 0 ] || chown -R 65534:65534 "$home"
    # The oldest system that the wheel's tag promises: glibc 2.28 and GCC 7's libstdc++.
    cp -L "$("$CC" -print-sysroot)"/lib64/{ld-linux*,lib{c,m,dl,rt,pthread,util}.so.?} "$SEXTANT_OLD_LIBSTDCXX" \
        "$CMAKE_PREFIX_PATH/lib/libgcc_s.so.1" "$scratch/old/"
}

# usage: check_python NAME "MODULES THAT MUST BE TESTED" PACKAGE...
check_python() {
    micromamba create --yes --quiet --override-channels --channel conda-forge --prefix "$scratch/$1" pip pytest "${@:3}"
    prefix="$home/$1 env"
    as_user "$scratch/$1/bin/python" -m venv --system-site-packages --without-pip "$prefix"
    as_user python -m pip install --quiet --no-index --disable-pip-version-check "${package##*/}"
    as_user python --version
    check_readme
    check_stacks python
    expect 'Name: sextant-hpc' python -m pip show sextant-hpc
    as_user SEXTANT_INSTALLED="$2" SEXTANT_OLD_LIBSTDCXX="$scratch/old/libstdc++.so.6" python -m pytest -q tests/python
}

check_native_files() {
    local size loaded
    [[ $package = *-py3-none-manylinux_2_28_* ]] || fail "is not portable"
    size=$(du --summarize --apparent-size --block-size=MB "$prefix" | grep -o '^[0-9]*')
    ((size < max_installed_mb)) || fail "takes $size MB when installed"
    loaded=$(as_user ldd "$prefix"/bin/sextant* "$prefix/libexec/sextant/sextant-main")
    ! grep -E 'lib(curl|ssl|crypto|krb5|icu|debuginfod)' <<< "$loaded" || fail "loads what it never uses"
    grep -q "libdw-sextant.so.1 => $prefix/" <<< "$loaded" || fail "does not use its own libdw"
    expect ocean-model "$scratch"/old/ld-linux* --library-path "$scratch/old" "$prefix/libexec/sextant/sextant-main" job 1025 $data/profile $data/accounting/parsable2-all.txt
    for name in sextant sextant-record sextant-stacks; do
        as_user "$scratch"/old/ld-linux* --library-path "$scratch/old" --list "$prefix/bin/$name" > /dev/null
    done
    as_user "$prefix/libexec/sextant/sh5util" -S -j 1025 -u alice -p $data/profile -o merged.h5
    expect 'node[01-04]' sextant list merged.h5
    expect 'no sacct on PATH' sh -c "PATH='$prefix/libexec/sextant' '$prefix/bin/sextant' jobs || true"
    expect .TH cat "$prefix/share/man/man1/sextant.1"
    for name in hdf5 elfutils fmt cli11 libabseil-static uplot; do
        compgen -G "$prefix/lib/*/site-packages/sextant_hpc-*/licenses/$name/[LC]*" > /dev/null || fail "lacks the licence of $name"
    done
    echo "$package: works, and takes $size MB when installed"
}

notebook=(pandas matplotlib-base ipykernel nbclient)
prepare
check_python oldest "pandas nbclient duckdb" python=3.9 "${notebook[@]}" python-duckdb
# pandas and the like follow a new Python after some months.
check_python newest-with-pandas "pandas nbclient pyarrow polars h5py" 'python>=3.14' "${notebook[@]}" pyarrow-core polars h5py
check_python newest "" python
check_native_files
