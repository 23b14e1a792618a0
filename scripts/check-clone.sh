#!/bin/bash
# Follows the README from the URL of the last commit: installs it with pip and with make, deletes the clone,
# and has an ordinary user try what was installed. With DEPS=apt, the same build also gives a .deb to try.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
umask 022
scratch=$(mktemp -d /tmp/sextant-clone.XXXXXX)
trap 'rm -rf "$scratch"' EXIT
chmod 755 "$scratch"

origin=$checkout
if ! git -C "$checkout" rev-parse --verify --quiet HEAD > /dev/null 2>&1 || [ ! -e "$checkout/.git" ]; then
    # An exported tree has no history to clone.
    origin=$scratch/origin
    git init --quiet --bare "$origin"
    git=(git --git-dir="$origin" --work-tree="$checkout" -c user.name=Sextant -c user.email=sextant@localhost)
    "${git[@]}" -C "$checkout" add --all
    "${git[@]}" commit --quiet --message "The exported tree"
fi

DEPS='' "$checkout/scripts/setup.sh" test
# shellcheck source=/dev/null
python=$(source "$checkout/build/deps/test.sh" && command -v "${PYTHON:-python3}")
package=git+file://$origin prefix=$scratch/by-pip home=$scratch/home
mkdir "$scratch/pip" "$home"
[ "$(id -u)" != 0 ] || chown 65534:65534 "$home"
# shellcheck source=scripts/check-common.sh
source "$checkout/scripts/check-common.sh"

# --target is the layout that differs most from a virtual environment's.
# --no-clean keeps pip's clone, so that make goes on from its objects and nothing is built twice.
TMPDIR=$scratch/pip "$python" -m pip install --quiet --no-index --no-cache-dir --no-clean --root-user-action ignore \
    --target "$prefix" "$package"
clone=$(dirname "$scratch"/pip/*/Makefile)
make -C "$clone" demo install PREFIX="$scratch/installed" > "$scratch/log" 2>&1 || { cat "$scratch/log"; exit 1; }
grep -F 'Memory growth' "$scratch/log" || fail "make demo found no leak: $(tail -n 40 "$scratch/log")"
packages=("$scratch/installed")
[ "${DEPS:-}" != apt ] || packages+=("$("$clone/scripts/package.sh" deb "$clone/build/release" "$scratch")")
rm -rf "$scratch/pip"

check_readme
expect ocean-model env PYTHONPATH="$prefix" python3 -c \
    "import glob, sextant; print(sextant.job(1025, *glob.glob('readme.*/tests/data/*/accounting/parsable2-all.txt')))"
"$checkout/scripts/check-packages.sh" "${packages[@]}"
