# shellcheck shell=bash disable=SC2154
# What the other check-*.sh share. They set `checkout`, `package`, `prefix` and `home`.

become=()
[ "$(id -u)" != 0 ] || become=(setpriv --reuid 65534 --regid 65534 --clear-groups)
as_user() { "${become[@]}" env -i -C "$home" HOME="$home" LANG=C.UTF-8 PATH="$prefix/bin:/usr/bin:/bin" "$@"; }

fail() {
    echo "$package: $1" >&2
    exit 1
}

# usage: expect TEXT COMMAND...     The command must succeed and print the text.
expect() {
    local said
    said=$(as_user "${@:2}" 2>&1) || fail "'${*:2}' failed: $said"
    [[ $said = *"$1"* ]] || fail "'${*:2}' did not print '$1': $said"
}

# usage: expect_hottest FUNCTION FILE MARK COMMAND...     Its hottest line is the one of FILE that has MARK.
expect_hottest() {
    local line recording first
    line=$(grep -nF "$3" "$home/$2" | cut -d : -f 1)
    recording=$(as_user mktemp -d recording.XXXXXX)
    as_user sextant record -o "$recording" -- "${@:4}" > /dev/null
    first=$(as_user sextant job "$recording" --table functions --format csv | sed -n 2p)
    [[ $first = "$1",*"$2,$line",* ]] || fail "the hottest function of '${*:4}' is not $1 at $2:$line: $first"
    echo "${*:4}: $first"
}

# Runs the README's commands and checks their output, with copies of the files that they name.
check_readme() {
    local folder
    folder=$(as_user mktemp -d readme.XXXXXX)
    tar -C "$checkout" -c README.md examples/ising.py tests/commands/manual_blocks.py tests/data/slurm-22.05 | as_user tar -C "$folder" -x
    as_user env -C "$folder" python3 tests/commands/manual_blocks.py README.md || fail "does not do what the README shows"
}

# usage: check_stacks PYTHON
check_stacks() {
    install -m 644 "$checkout"/tests/data/profiled-programs/{pure.py,callers.c,clock.h} "$home/"
    expect_hottest count_pairs pure.py @pairs "$1" pure.py 2
    if (($(< /proc/sys/kernel/perf_event_paranoid) > 2)); then
        echo "skipped: this kernel refuses perf, so a compiled program has no stacks"
        return
    fi
    as_user gcc -O2 -g callers.c -o callers
    expect_hottest relax callers.c @relax ./callers 2
}
