#!/bin/bash
# Follows the README from a clone made by URL: builds and installs the last commit, also with pip, deletes the clone,
# and has an ordinary user try what was installed. With DEPS=apt, the same build also gives a .deb to try.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
umask 022
scratch=$(mktemp -d /tmp/sextant-clone.XXXXXX)
trap 'rm -rf "$scratch"' EXIT

origin=$checkout
if ! git -C "$checkout" rev-parse --verify --quiet HEAD > /dev/null 2>&1 || [ ! -e "$checkout/.git" ]; then
    # An exported tree has no history to clone.
    origin=$scratch/origin
    git init --quiet --bare "$origin"
    git=(git --git-dir="$origin" --work-tree="$checkout" -c user.name=Sextant -c user.email=sextant@localhost)
    "${git[@]}" -C "$checkout" add --all
    "${git[@]}" commit --quiet --message "The exported tree"
fi
git clone --quiet --depth 1 "file://$origin" "$scratch/clone"
make -C "$scratch/clone" demo install PREFIX="$scratch/installed" > "$scratch/log" 2>&1 || { cat "$scratch/log"; exit 1; }
grep -F 'Job 1025 (ocean-model)' "$scratch/log"
# pip finds the objects that make has built. --target is the layout that differs most from a virtual environment's.
DEPS='' "$checkout/scripts/setup.sh" test
# shellcheck source=/dev/null
python=$(source "$checkout/build/deps/test.sh" && command -v "${PYTHON:-python3}")
"$python" -m pip install --quiet --no-index --root-user-action ignore --target "$scratch/by-pip" "$scratch/clone"
packages=("$scratch/installed")
[ "${DEPS:-}" != apt ] || packages+=("$("$scratch/clone/scripts/package.sh" deb "$scratch/clone/build/release" "$scratch")")
rm -rf "$scratch/clone"
"$scratch/by-pip/bin/sextant" --version > /dev/null
PYTHONPATH=$scratch/by-pip python3 -c "import sextant; sextant.stat('$checkout/tests/data/slurm-22.05/merged/job_1025.h5')"
"$checkout/scripts/check-packages.sh" "${packages[@]}"
