# shellcheck shell=bash
# What the tests of pmu-ratio share.

# log SECONDS EVENT=COUNT...: one block of perf stat's text.
log() {
    local pair
    printf " Performance counter stats for 'app':\n\n"
    for pair in "${@:2}"; do
        printf '%20s      %s\n' "${pair##*=}" "${pair%=*}"
    done
    printf '\n%18s seconds time elapsed\n\n' "$1"
}

# value METRIC [COLUMN=VALUE]...
value() {
    cell out value "metric=$1" "${@:2}"
}

# The lines of a text table, with single spaces.
squeezed() {
    sed -E 's/ +/ /g; s/ $//' out
}
