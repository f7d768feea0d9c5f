# shellcheck shell=bash
# For the tests of pmu-cat --redact.

# kernel_addresses FILE: prints each one that the records hold, as a number in any column or as
# text, and fails if there is none. Numbers are stored as differences, so a search of the bytes
# would miss them.
kernel_addresses() {
    second-reader rows <"$1" >decoded || fail "$1 cannot be read"
    grep -aoE '\b[a-z_]+=(18446[4-7][0-9]{14})\b|ffff[0-9a-f]{12}' decoded
}
