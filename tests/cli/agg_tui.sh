#!/usr/bin/env bash
# pmu-agg --tui, driven through a tmux server of the test's own.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/profiles.sh
source "$ROOT/tests/support/profiles.sh"

own_tmux() {
    tmux -S socket -f /dev/null "$@"
}

# browse COMMAND: runs it in a terminal, and then compares the terminal's settings.
browse() {
    need tmux
    grep -q -e -DPMU_WITH_NCURSES=1 "$BUILD/settings" || skip 'built without ncurses'
    trap 'own_tmux kill-server 2>/dev/null || true' EXIT
    echo "stty -g >before; $1; echo \"left with \$?\"; stty -g | cmp before && echo restored; read -r" >script
    own_tmux new-session -d -x 100 -y 20 bash script
}

# wait_until [-v] PATTERN: the screen has a line that matches, or with -v has none.
wait_until() {
    local try wanted=0
    [[ $1 != -v ]] || wanted=1
    for ((try = 0; try < 400; try++)); do
        own_tmux capture-pane -p >screen
        [[ $(grep -qE -e "${*: -1}" screen; echo $?) != "$wanted" ]] || return 0
        sleep 0.05
    done
    fail "waited in vain for $*:"$'\n'"$(cat screen)"
}

press() {
    own_tmux send-keys "$@"
}

usual_profile() {
    profile 'code hot 31c0 ffc0 c3' 'start;main;hot+2 n=5' 'start;other;hot+2 tid=101' \
        'main;libm`cosine n=4 tid=101' 'main;libm`cosine event=faults'
}

test_from_events_to_code_at_the_end_of_a_pipe() {
    usual_profile
    browse 'cat p.pmu | pmu-agg --tui'
    wait_until '10  cycles'
    press Enter
    wait_until '60.00% +6 +app +app +hot'
    press Enter
    wait_until '100.00 +6 +0x1002 +incl %eax'
    press q Tab
    wait_until 'faults: 1 samples'
    wait_until -v hot
    press i
    wait_until 'file: stdin'
    press q '?'
    wait_until 'filter symbols by name'
    press q q
    wait_until restored
    assert_has screen 'left with 0'
}

test_filter_and_zoom() {
    usual_profile
    browse 'pmu-agg --tui -e cycles p.pmu'
    wait_until hot
    press / COSé BSpace Enter
    wait_until cosine
    wait_until -v hot
    press Left Down t
    wait_until 'tid 101'
    wait_until '10.00% +1 +app +app +hot'
    press t d
    wait_until 'dso app$'
    wait_until -v cosine
    press d
    wait_until cosine
}

test_a_namesake_stays_itself_when_a_zoom_hides_the_other() {
    profile 'first;helper@a.c n=5' 'second;helper@b.c n=3 tid=101' 'libm`cosine tid=101'
    browse 'pmu-agg --tui p.pmu'
    wait_until 'helper \(b.c\)'
    press Down t
    wait_until 'tid 101'
    wait_until ' helper$'
    press d
    wait_until 'dso app, tid 101'
    press +
    wait_until '33.33% second'
    press q
}

test_call_chains_fold() {
    usual_profile
    browse 'pmu-agg --tui -e cycles p.pmu'
    wait_until '^\+ +60.00%'
    press +
    wait_until '\+ +50.00% main'
    wait_until '\+ +10.00% other'
    press Down Enter
    wait_until '50.00% start'
    press C
    wait_until -v '% main'
}

test_callees_unfold() {
    usual_profile
    browse 'pmu-agg --tui -e cycles p.pmu'
    wait_until '90.00% +0.00% +0 .* main'
    assert_has <(sed -n 3p screen) hot
    press / main Enter '>'
    wait_until '50.00% -> hot'
    wait_until '40.00% -> cosine'
    press Down '<'
    wait_until '50.00% start'
    wait_until -v cosine
}

test_children_sorts_by_the_cost_with_callees() {
    usual_profile
    browse 'pmu-agg --tui --children -e cycles p.pmu'
    wait_until cosine
    assert_has <(sed -n 3p screen) main
}

test_a_table_survives_a_resize() {
    usual_profile
    pmu-agg -e cycles p.pmu >table.tsv
    browse 'pmu-agg --tui table.tsv'
    wait_until cosine
    own_tmux resize-window -x 5 -y 2
    press End
    own_tmux resize-window -x 70 -y 30
    press a
    wait_until 'no sampled instructions of cosine'
    assert_equal "$(grep -n 'no sampled' screen | cut -d: -f1)" 30
    press C-c
    wait_until restored
}

test_picking_a_symbol_leaves_its_margin_alone() {
    local demo=$ROOT/testdata/demo/lbr-simulated.pmu executed taken
    pmu-lbr --branches -S mix "$demo" >out
    executed=$(cell out executed) taken=$(printf %.1f "$(cell out taken_pct)")
    browse "pmu-agg --tui -S mix '$demo'"
    wait_until mix
    press a
    wait_until " ${executed%???},${executed: -3} +$taken "
}

test_it_needs_a_terminal() {
    need setsid
    profile f
    assert_fails 1 '--tui needs' setsid -w pmu-agg --tui p.pmu
}

run_tests
