#!/bin/bash
# usage: package.sh tarball|deb BUILD_DIR OUTPUT_DIR
# Packs a finished build: the tarball from one on conda-forge's libraries, the .deb from one on Debian's.
set -euo pipefail
[[ $# = 3 && $1 =~ ^(tarball|deb)$ ]] || { echo "usage: $0 tarball|deb BUILD_DIR OUTPUT_DIR" >&2; exit 2; }
kind=$1 build=$(realpath "$2")
mkdir -p "$3"
output=$(realpath "$3")
newest_glibc=2.28

setting() { sed -n "s/^$1:[A-Z]*=//p" "$build/CMakeCache.txt"; }
version=$(setting CMAKE_PROJECT_VERSION)

umask 022
stage=$(mktemp -d "$output/.stage.XXXXXX")
trap 'rm -rf "$stage"' EXIT

install_into() { "$(setting CMAKE_COMMAND)" --install "$build" --strip --prefix "$1" > /dev/null; }

binaries_in() { find "$1" -type f \( -path '*/bin/*' -o -path '*/libexec/*' -o -name '*.so' -o -name '*.so.*' \); }

# Fails unless all that the tree needs from outside is glibc, and no newer one than RHEL 8 has.
check_portable() {
    local binary needs
    while read -r binary; do
        needs=$(objdump -p "$binary" | awk -v newest=$newest_glibc -v bundle="$1/lib/sextant/lib/" '
            $1 == "NEEDED" && $2 !~ /^(lib(c|m|dl|rt|pthread|resolv|util)\.so|ld-linux)/ &&
                (getline ignored < (bundle $2)) < 0 { print $2 }
            $1 ~ /^R(UN)?PATH$/ && $2 ~ /(^|:)\// { print "the folder " $2 }
            $NF ~ /^GLIBC_(ABI|2\.)/ && NF == 4 && $1 ~ /^0x/ {
                split($NF, have, "."); split(newest, limit, ".")
                if ($NF ~ /ABI/ || have[2] + 0 > limit[2] + 0) print $NF
            }')
        if [ -n "$needs" ]; then
            echo "${binary#"$1"/} needs ${needs//$'\n'/, }; a portable tarball needs the conda-forge build" >&2
            return 1
        fi
    done < <(binaries_in "$1")
}

make_tarball() {
    package=sextant-$version-linux-$(uname -m)
    install_into "$stage/$package"
    check_portable "$stage/$package"
    tar -C "$stage" --owner=0 --group=0 --sort=name -c "$package" | gzip -3 > "$stage/$package.tar.gz"
    package+=.tar.gz
}

make_deb() {
    local root=$stage/debian/sextant architecture binaries depends
    architecture=$(dpkg --print-architecture)
    package=sextant_${version}_$architecture.deb
    install_into "$root/usr"
    [ ! -e "$root/usr/lib/sextant/lib" ] || { echo "$build does not use Debian's libraries alone" >&2; exit 1; }
    gzip -9n "$root/usr/share/man/man1/sextant.1"
    mv "$root/usr/share/zsh/"{site-functions,vendor-completions}
    mv "$root/usr/share/doc/sextant/"{LICENSE,copyright}

    mkdir "$root/DEBIAN"
    touch "$stage/debian/control"
    mapfile -t binaries < <(binaries_in "$root")
    depends=$(cd "$stage" && dpkg-shlibdeps -O --warnings=0 "${binaries[@]}")
    cat > "$root/DEBIAN/control" <<END
Package: sextant
Version: $version
Architecture: $architecture
Maintainer: ${DEBFULLNAME:-The Sextant project}${DEBEMAIL:+ <$DEBEMAIL>}
Installed-Size: $(du -sk "$root/usr" | cut -f1)
Depends: ${depends#shlibs:Depends=}, tzdata
Section: science
Priority: optional
Description: measures and explains cluster jobs
 Sextant records jobs, reads Slurm profiles, Slurm accounting records and HDF5
 data files, and says what happened and what to request next time.
END
    echo 'activate-noawait ldconfig' > "$root/DEBIAN/triggers"
    dpkg-deb --root-owner-group -Zgzip --build "$root" "$stage/$package" > /dev/null
}

"make_$kind"
mv "$stage/$package" "$output/"
echo "$output/$package"
