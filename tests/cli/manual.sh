#!/usr/bin/env bash
# The manual is true: its examples run, and it has every option.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/profiles.sh
source "$ROOT/tests/support/profiles.sh"

as_text() {
    sed -e 's/\\-/-/g' -e "s/\\\\(aq/'/g" -e 's/\\(dq/"/g' -e 's/\\(ha/^/g' -e 's/\\(ti/~/g' \
        -e 's/\\&//g' -e 's/\\f[BIRP]//g' -e 's/\\e/\\/g' "$@"
}

# The examples of a page or of the README, as a script. An example that starts with a comment, such
# as "# on a machine with counters", needs what a test cannot have, and is left out. So is one
# that starts with a prompt, which test_printed_output_is_true runs.
examples_of() {
    as_text "$1" | awk '
        /^\.SH/ { is_examples = /EXAMPLES/ }
        /^```sh$/ || (is_examples && /^\.EX/) { is_inside = is_first = 1; next }
        /^```$/ || /^\.EE/ { is_inside = 0 }
        is_inside && is_first { is_inside = !/^(#|make |\$ )/; is_first = 0 }
        is_inside'
}

# The files that examples take for granted.
set_the_scene() {
    claim_locked_memory
    if [[ ! -d $SHARED/scene ]]; then
        mkdir -p "$SHARED/scene/archives"
        cp "$PROGRAMS/matrix.c" "$TESTDATA"/demo/*.txt "$SHARED/scene"
        (
            cd "$SHARED/scene"
            sed -i 's/: 768;/: 300;/' matrix.c
            cc -O1 -g -fno-omit-frame-pointer matrix.c -o app
            cc -O1 -g -fno-omit-frame-pointer matrix.c -o new -DINTERCHANGE
            cp app old
            cp app naive
            cp new inter
            cp naive.txt stat.txt
            ln -s "$TESTDATA" testdata
            cp "$TESTDATA/demo/lbr-simulated.pmu" lbr.pmu
            pmu-rec -g -- ./app 2>/dev/null | pmu-sym -o run.pmu 2>/dev/null || exit 0
            cp run.pmu archives/1.pmu
            cp run.pmu archives/2.pmu
        )
    fi
    [[ -e $SHARED/scene/run.pmu ]] || skip 'perf_event_open is not allowed here'
    cp -a "$SHARED/scene/." .
}

need_analysis_tools() {
    need Rscript gnuplot
    PATH=$BUILD/bin:/usr/bin:$PATH # where the system's packages put pandas
    python3 -c 'import importlib.util as u, sys; sys.exit(not u.find_spec("pandas"))' ||
        skip 'pandas is not installed'
}

run_examples() {
    examples_of "$ROOT/$1" >examples.sh
    [[ -s examples.sh ]] || fail "$1 has no example that runs"
    local program
    for program in perf parallel dot jq go; do
        if grep -qE "(^|\|) *$program " examples.sh; then need "$program"; fi
    done
    if grep -q pandas examples.sh; then need_analysis_tools; fi
    set_the_scene
    bash -ex -o pipefail examples.sh >out 2>err || fail "$(tail -n 5 err)"
}

for page in "$ROOT"/README.md "$ROOT"/man/*; do
    if grep -qE '^(\.SH EXAMPLES|```sh)' "$page"; then
        name=$(basename "$page")
        eval "test_examples_of_${name//[.-]/_}() { run_examples '${page#"$ROOT"/}'; }"
    fi
done

# The blocks of a page or of the README that show commands after "$ ", each with its output.
transcripts_of() {
    as_text "$1" | awk '
        /^```$/ || /^\.EE/ { is_inside = 0 }
        is_first { is_inside = /^\$ /; is_first = 0 }
        /^```console$/ || /^\.EX/ { is_first = 1 }
        is_inside'
}

# They run in a copy of testdata/demo, on a terminal of 80 columns. Warnings are shown too.
test_printed_output_is_true() {
    need script
    local page command count=0
    cp "$TESTDATA"/demo/* .
    for page in "$ROOT/README.md" "$ROOT"/man/*; do
        transcripts_of "$page" >printed
        awk '/^\$ / || is_continued { print; is_continued = /[\\|]$/ }' printed |
            sed -z 's/\([\\|]\)\n/\1\r/g' | while IFS= read -r command; do
            command=${command//$'\r'/$'\n'}
            printf '%s\n' "$command"
            NO_COLOR=1 script -qc "stty cols 80; ${command#$ }" /dev/null </dev/null | tr -d '\r'
        done >real
        diff printed real >&2 || fail "$page shows other output than the tools give"
        count=$((count + $(grep -c '^\$ ' real || true)))
    done
    ((count >= 3))
}

test_the_recipes_for_other_programs_keep_names() {
    need_analysis_tools
    local names=('f::{lambda#1}' NA null 007 'g<int, x_y>' '#h')
    profile "${names[@]// /%20}"
    mv p.pmu run.pmu
    examples_of "$ROOT/man/pmu-table.5" | sed -n '/profile.csv/,$p' >recipes.sh
    bash -e recipes.sh | sort >out
    assert_equal "$(cat out)" "$(printf '%s\n' "${names[@]}" "${names[@]}" | sort)"
    assert_equal "$(grep -cE '>(f::\{lambda#1}|NA|null|007|g&lt;int, x_y>|#h)<' profile.svg)" 6
}

test_every_option_is_in_the_manual() {
    local tool option count=0
    for tool in pmu-rec pmu-cat pmu-sym pmu-agg pmu-lbr pmu-ratio; do
        as_text "$ROOT/man/$tool.1" "$ROOT/man/pmu-intro.7" >manual
        for option in $("$tool" --help | sed -nE 's/^  (-., | {4})(--[a-z0-9-]+).*/\2/p'); do
            grep -qE -e "$option([^a-z-]|$)" manual || fail "$tool $option is not documented"
            count=$((count + 1))
        done
    done
    ((count > 200))
}

test_every_page_that_is_named_exists() {
    cat "$ROOT"/man/* "$ROOT/README.md" | as_text | grep -oE 'pmu-[a-z-]+ ?\([1-9]\)' |
        sed -E 's/ ?\((.)\)/.\1/' | sort -u >named
    (cd "$ROOT/man" && ls) >pages
    assert_same named pages
}

# complete_last WORD...: what bash would offer for the last word.
complete_last() {
    set +e +o pipefail # as in an interactive shell
    # shellcheck source=tools/completion.sh
    source "$ROOT/tools/completion.sh"
    COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
    _pmu_complete "$1" "${@: -1}" "${@: -2:1}"
    echo "${COMPREPLY[*]}"
}

test_completion_offers_options_keys_formats_and_metrics() {
    assert_equal "$(complete_last pmu-agg --chi)" --children
    assert_equal "$(complete_last pmu-agg -s dso,srcl)" dso,srcline
    assert_equal "$(complete_last pmu-cat -f pp)" pprof
    assert_equal "$(complete_last pmu-cat --from lik)" likwid
    assert_equal "$(complete_last pmu-ratio -M ipc,mfl)" ipc,mflops
    assert_equal "$(complete_last pmu-ratio -M TopdownL1)" TopdownL1
    assert_equal "$(complete_last pmu-ratio --model tiger)" tigerlake
    assert_equal "$(complete_last pmu-agg --sort = inline_)" inline_chain
    assert_equal "$(complete_last pmu-ratio -s ho)" host
}

test_completion_suits_the_tool() {
    assert_equal "$(complete_last pmu-lbr -s k)" kind
    assert_equal "$(complete_last pmu-lbr -s com)" ''
    assert_equal "$(complete_last pmu-rec -f js)" json
    assert_equal "$(complete_last pmu-rec --call-graph d)" dwarf
    [[ $(complete_last pmu-rec -g -- pmu-lb) == pmu-lbr* ]] || fail 'no command is offered after --'
    assert_equal "$(complete_last pmu-rec -- ./app --he)" ''
}

run_tests
