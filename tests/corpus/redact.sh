#!/usr/bin/env bash
# pmu-cat --redact on real recordings, dumps and logs.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/redaction.sh
source "$ROOT/tests/support/redaction.sh"

# for_each_input FUNCTION FOLDER...: calls it with each readable file, redacted in r.pmu.
for_each_input() {
    [[ -d $CORPUS/$2 ]] || skip "there is no corpus in $CORPUS"
    local file folder count=0
    for folder in "${@:2}"; do
        for file in "$CORPUS/$folder"/*; do
            pmu-cat --salvage --check "$file" >/dev/null 2>&1 || continue
            echo "$file"
            pmu-cat --salvage --redact -u "$file" -o r.pmu 2>err || fail "$(cat err)"
            "$1" "$file" || echo "$file" >>failures
            count=$((count + 1))
        done
    done >log
    [[ ! -e failures ]] || fail "$(cat failures)"
    ((count > 0)) || fail "nothing was read"
}

# The rows of a report, with the kernel's addresses and the folders in names left open.
open_rows() {
    { "$@" 2>/dev/null || echo failed; } |
        sed -E '/^#/d; s/0x[0-9a-f]{13,16}|0x(bf|[c-f].)[0-9a-f]{6}\b/ADDRESS/g
            /\[kernel|vmlinux|\.ko|\[[a-z0-9_]+\]:?\t?0x/ s/0x[0-9a-f]+/ADDRESS/g
            s,(^|[\t :*~])~?/[^\t]*/,\1,g; s,dir-[0-9a-f]{6}/,,g' | sort
}

# same_report FILE COMMAND...
same_report() {
    open_rows "${@:2}" --salvage "$1" >before
    open_rows "${@:2}" r.pmu >after
    cmp -s before after || { echo "${*:2}:" && diff before after | head -n 6; } >>failures
    cmp -s before after
}

same_profiles() {
    same_report "$1" pmu-agg --children &&
        same_report "$1" pmu-agg -s tid,cpu,dso,sym,srcline,inline_chain,addr,dline,dsym,mem &&
        same_report "$1" pmu-lbr --edges &&
        same_report "$1" pmu-lbr --blocks &&
        same_report "$1" pmu-lbr --loops
}

test_profiles_are_unchanged() {
    for_each_input same_profiles perf-data script brstack
}

same_figures() {
    same_report "$1" pmu-ratio && same_report "$1" pmu-cat --counts
}

test_figures_are_unchanged() {
    for_each_input same_figures stat
}

holds_no_secret() {
    pmu-cat --salvage --info "$1" >info 2>err
    # A short host name or command, such as "perf", is also a word of ours or a thread's name.
    { cell info value key=host && cell info value key=cmdline && cell info key section=module |
        sed -n 's,^\(/.*/\).*,\1,p'; } | awk 'length > 8' >secrets
    { ! grep -aoFf secrets r.pmu && ! kernel_addresses r.pmu &&
        pmu-cat --redact -u r.pmu 2>err | cmp - r.pmu; } >found 2>&1 && return
    head -n 3 found >>failures
    return 1
}

test_secrets_are_gone_and_a_second_pass_changes_nothing() {
    for_each_input holds_no_secret perf-data script brstack stat
}

run_tests
