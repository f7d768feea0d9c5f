#!/usr/bin/env bash
# make install, uninstall and dist.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"

# -o keeps make from building again what the tests are running.
make_in_root() {
    local tool as_they_are=()
    for tool in "$BUILD"/bin/*; do as_they_are+=(-o "$tool"); done
    make -s -C "$ROOT" BUILD="$BUILD" "${as_they_are[@]}" "$@"
}

test_installed_tools_work_alone_and_uninstall_leaves_nothing() {
    make_in_root install DESTDIR="$PWD/stage" PREFIX=/opt/pmu
    assert_equal "$(cd stage/opt/pmu/bin && echo *)" 'pmu-agg pmu-cat pmu-lbr pmu-ratio pmu-rec pmu-sym'
    [[ -s stage/opt/pmu/share/man/man7/pmu-intro.7 ]]
    stage/opt/pmu/bin/pmu-ratio -M ipc <"$TESTDATA/demo/naive.txt" >out
    assert_near "$(cell out value)" 0.2396 0.0001
    make_in_root uninstall DESTDIR="$PWD/stage" PREFIX=/opt/pmu
    assert_equal "$(find stage -type f)" ''
}

test_the_tarball_has_every_source() {
    make_in_root dist BUILD="$PWD"
    tar -tzf pmu-*.tar.gz | cut -d / -f 2- | grep -E '^(libtrace|formats|tools|man)/.*[^/]$' | sort >packed
    (cd "$ROOT" && find libtrace formats tools man -type f | sort) >sources
    assert_same packed sources
}

test_each_tool_links_only_what_it_uses() {
    need readelf
    readelf -d "$BUILD/bin/pmu-ratio" >needs
    assert_has needs libjansson
    assert_lacks needs libncurses
    assert_lacks needs libpfm
}

run_tests
