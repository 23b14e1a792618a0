#!/bin/bash
# usage: check-packages.sh PACKAGE...      Each is a .tar.gz or a .deb from package.sh, or an installed prefix.
# Unpacks each outside the checkout, and uses it there as an ordinary user with an empty environment.
set -euo pipefail
[ $# -gt 0 ] || { echo "usage: $0 PACKAGE..." >&2; exit 2; }
checkout=$(cd "$(dirname "$0")/.." && pwd)
umask 022
scratch=$(mktemp -d /tmp/sextant-packages.XXXXXX)
trap 'rm -rf "$scratch"' EXIT
chmod 755 "$scratch"

# shellcheck source=scripts/check-common.sh
source "$checkout/scripts/check-common.sh"

unpack() {
    local place data=$checkout/tests/data/slurm-22.05
    place=$(mktemp -d "$scratch/moved here.XXXXXX")
    prefix=$place/usr home=$place/home
    mkdir -p "$prefix" "$home"
    chmod 755 "$place"
    case $package in
        *.deb) dpkg-deb -x "$package" "$place" ;;
        *.tar.gz) tar -xf "$package" -C "$prefix" --strip-components=1 ;;
        *) cp -R "$package/." "$prefix" ;;
    esac
    profiles=$("${become[@]}" id -un)
    mkdir "$home/$profiles"
    cp "$data"/profile/alice/1025_* "$home/$profiles/"
    cp "$data/accounting/parsable2-all.txt" "$home/sacct.txt"
    cp -R "$checkout/examples/library" "$home/"
    [ "$(id -u)" != 0 ] || chown -R 65534:65534 "$home"
}

check_libraries() {
    local loaded strays
    loaded=$(as_user ldd "$prefix"/bin/sextant* "$prefix/libexec/sextant/sextant-main" "$prefix"/lib/libsextant.so)
    [ ! -e "$prefix/lib/sextant/parquet.so" ] || loaded+=$'\n'$(as_user ldd "$prefix/lib/sextant/parquet.so")
    strays=$(grep -F '=>' <<< "$loaded" | grep -vF "=> $prefix/" | grep -vE '=> (/usr)?/lib(64)?/' || true)
    [ -z "$strays" ] || fail "loads libraries from elsewhere: $strays"
}

check_commands() {
    expect ocean-model sextant job 1025 . --tz Europe/Berlin --html job.html
    expect '<html' cat job.html
    expect '2026-12-25T12:42:58+09:00' sextant jobs sacct.txt -j 1025 --tz Asia/Tokyo --format csv
    as_user "$prefix/libexec/sextant/sh5util" -S -j 1025 -p . -o merged.h5
    expect 'node[01-04]' sextant list merged.h5
    expect '1 job added' sextant export "$profiles" -o jobs.sqlite
    for name in sh5util sacct nu_stat; do
        [[ -x $prefix/libexec/sextant/$name && ! -e $prefix/bin/$name ]] || fail "$name is misplaced"
    done
    expect 'complete -' bash -c ". '$prefix/share/bash-completion/completions/sextant' && complete -p sextant"
    expect '.TH' sh -c "zcat -f '$prefix'/share/man/man1/sextant.1*"
}

# A build on Debian's libraries has no Parquet, and carries no library.
check_conda_extras() {
    expect '1 job added' sextant export "$profiles" -o lake
    expect by_python/jobs env PYTHONPATH="$prefix/lib/sextant/python" sh -c "python3 -c \"import sextant; sextant.export('sacct.txt', output='by_python')\" && ls -d by_python/jobs"
    for name in hdf5 libarrow elfutils fmt cli11 uplot; do
        compgen -G "$prefix/share/doc/sextant/licenses/$name/[LC]*" > /dev/null || fail "lacks the licence of $name"
    done
}

check_library() {
    as_user cmake -S library -B library/build -DCMAKE_PREFIX_PATH="$prefix" > /dev/null
    as_user cmake --build library/build > /dev/null
    expect "ocean-model: memory_growth" library/build/list_findings sacct.txt 1025 .
    # Without CMake, the program brings the system's libstdc++.
    as_user g++ -std=c++17 library/total_usage.cpp -I"$prefix/include" -L"$prefix/lib" -lsextant -Wl,-rpath,"$prefix/lib" -o total_usage
    expect alice ./total_usage sacct.txt
    expect ocean-model env PYTHONPATH="$prefix/lib/sextant/python" python3 -c "import sextant; print(sextant.job(1025, 'sacct.txt'))"
}

for package in "$@"; do
    unpack
    check_libraries
    check_commands
    check_stacks python3
    [[ $package = *.deb || ${DEPS:-} = apt ]] || check_conda_extras
    check_library
    echo "$package: works"
done
