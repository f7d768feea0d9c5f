#!/bin/bash
# pmu-rec takes each file as the living process sees it: in a container, deleted, or moved.
# shellcheck source=tests/support/harness.sh
. "$(dirname "$0")/../support/harness.sh"
# shellcheck source=tests/support/recording.sh
. "$ROOT/tests/support/recording.sh"
# shellcheck source=tests/support/symbols.sh
. "$ROOT/tests/support/symbols.sh"

# service OUTPUT [FLAG]...
service() {
    need_perf_events
    trap 'touch stop one two' EXIT
    cc -O1 -g "${@:2}" "$PROGRAMS/sym/service.c" -o "$1"
}

# "${CONTAIN[@]}" SCRIPT runs it in namespaces of its own, in which the folder `inside` is a private copy of
# `image`. It is the first process there.
need_container() {
    mkdir -p image inside
    # shellcheck disable=SC2016 # for the inner shell
    CONTAIN=(unshare --user --map-root-user --mount --pid --fork sh -ec
        'mount -t tmpfs none inside; cp -a image/. inside; eval "$0"')
    "${CONTAIN[@]}" true 2>/dev/null || skip "cannot make namespaces"
    [[ $(printf '5.6\n%s\n' "$(uname -r)" | sort -V | head -n 1) == 5.6 ]] || skip "Linux is before 5.6"
}

child_of() {
    tr -d ' ' <"/proc/$1/task/$1/children"
}

# record_until_sampled ARGUMENT...: records into run.pmu, and then lets the service end.
record_until_sampled() {
    pmu-rec -e cpu-clock:u -F 2000 -o run.pmu "$@" 2>rec.err &
    wait_until has_rows 30 run.pmu.part
    touch stop
    wait
    rm stop ready
}

assert_served() {
    pmu-agg --strict -s sym,srcfile -f tsv run.pmu >table 2>err || fail "$(cat err)"
    assert_equal "$(sed -n 2p table | cut -f 1,2)" $'serve\tservice.c'
}

# The host has another program at the same path, and the debug file is only inside.
test_a_program_in_a_container_with_and_without_a_build_id() {
    need_container
    local id
    for id in sha1 none; do
        service image/app -Wl,--build-id=$id
        service inside/app -Dserve=decoy
        objcopy --only-keep-debug image/app image/app.dbg
        objcopy -S --add-gnu-debuglink=image/app.dbg image/app
        "${CONTAIN[@]}" 'exec inside/app' &
        wait_until test -e ready
        record_until_sampled -p "$(child_of $!)"
        assert_served
        record_until_sampled -- "${CONTAIN[@]}" 'exec inside/app'
        assert_served
    done
}

test_a_pipe_gets_the_names_that_its_reader_cannot_find() {
    need_container
    service image/app
    pmu-rec -e cpu-clock:u -F 2000 -- "${CONTAIN[@]}" 'exec inside/app' | cat >run.pmu &
    wait_until has_rows 30 run.pmu
    touch stop
    wait
    assert_served
    assert_has <(pmu-agg --annotate -f tsv run.pmu 2>err) "$(grep -n '// serving' "$PROGRAMS/sym/service.c" | sed 's/:.*//; s/^/service.c:/')"
}

test_a_program_in_a_chroot() {
    need_container
    service image/app -static
    objcopy --only-keep-debug image/app image/app.dbg
    objcopy -S --add-gnu-debuglink=image/app.dbg image/app
    unshare --user --map-root-user chroot image /app &
    trap 'touch image/stop' EXIT
    local pid=$!
    wait_until test -e image/ready
    ln -s image/stop stop && ln -s image/ready ready
    record_until_sampled --embed all -p $pid
    assert_served
    # The host has the program too, but the paths that it names are not the host's.
    assert_equal "$(sym-catalog <run.pmu | grep -c '^source' || true)" 0
}

test_a_program_that_was_upgraded_before_the_recording() {
    service app
    ./app &
    wait_until test -e ready
    rm app
    service app -Dserve=newer
    record_until_sampled -p $!
    assert_served
}

test_code_that_was_moved_to_huge_pages() {
    service app -no-pie -DMOVED_SIZE=0x200000
    ./app moved &
    wait_until test -e ready
    record_until_sampled -p $!
    assert_served
    record_until_sampled -- ./app moved
    assert_served
}

test_other_memory_over_the_code_of_a_program_is_no_copy_of_it() {
    service app
    ./app moved &
    wait_until test -e ready
    record_until_sampled -p $!
    assert_equal "$(pmu-agg -s dso -f tsv run.pmu 2>err | sed -n 2p | cut -f 1)" '[JIT]'
    printf '%s\n' 'map 200000 800000 0 /main' 'map 200000 200000 0 //anon' 'map 400000 1000 0 //anon' \
        'map 601000 200000 0 //anon' 'sample 200010' 'sample 400010' 'sample 601010' | sym-recording perf.data
    assert_equal "$(listed dso perf.data)" 'main [JIT] [JIT]'
}

test_memory_where_a_library_was_is_not_that_library() {
    usual_app
    cp app lib.so
    {
        echo "map 1000 1000 0 /main" && maps lib.so
        maps lib.so | sed 's| [0-9a-f]* /.*| 0 //anon|' && samples lib.so outer
    } | sym-recording perf.data
    assert_equal "$(listed dso perf.data)" '[JIT]'
}

# Each path that the program names leads, for the host, to a file of the host's.
test_links_and_paths_of_a_container_do_not_lead_out() {
    need_container
    echo 'the secret of the host' >inside/secret.c
    service image/app -fdebug-prefix-map="$PROGRAMS/sym=$PWD/inside" -gsplit-dwarf
    ln -s secret.c inside/service.c
    mv image/*.dwo inside/hidden.dwo
    ln -s "/proc/$$/root$PWD/inside/secret.c" image/service.c
    ln -s "../../../../../../../../../..$PWD/inside/hidden.dwo" "image/app-service.dwo"
    mkfifo image/app.dwp
    record_until_sampled --embed all -- "${CONTAIN[@]}" 'exec inside/app'
    pmu-sym -q --embed all run.pmu -o again.pmu 2>err
    assert_has err 'not read, since its program ran in a container'
    assert_has err 'inlined calls are in'
    assert_equal "$(sym-catalog <again.pmu | grep -c '^source' || true)" 0
    # Its own source is stored.
    rm image/service.c && cp -p "$PROGRAMS/sym/service.c" image
    record_until_sampled --embed all -- "${CONTAIN[@]}" 'exec inside/app'
    assert_has <(pmu-agg --annotate -f tsv run.pmu 2>err) '// serving'
}

# The recorder is stopped for as long as the container lives. The host has the same program, and
# another source, at the same paths.
test_a_container_that_was_never_seen_gets_no_sources_of_the_host() {
    need_container
    service image/app -fdebug-prefix-map="$PROGRAMS/sym=$PWD/inside"
    cp image/app inside/app
    seq -f 'secret %g' 100 >inside/service.c
    touch stop
    # shellcheck disable=SC2016 # for the inner shell
    local unseen=(sh -c 'kill -STOP $PPID; "$@"; kill -CONT $PPID' - "${CONTAIN[@]}" 'exec inside/app')
    pmu-rec -e cpu-clock:u -F 2000 --embed all -o run.pmu -- "${unseen[@]}" 2>rec.err
    pmu-rec -e cpu-clock:u -F 2000 -- "${unseen[@]}" | pmu-sym -q --embed all -o piped.pmu 2>err
    local file
    for file in run.pmu piped.pmu; do
        pmu-agg --annotate --source -S serve -f tsv $file >table 2>err
        assert_has err 'ended too soon to tell'
        assert_has table service.c:
        assert_lacks table secret
    done
    assert_has <(pmu-agg --annotate --source -S serve --symfs / -f tsv run.pmu 2>err) secret
}

test_a_command_and_its_children_get_their_sources_however_short_they_are() {
    need_perf_events
    cat >brief.c <<'END'
static volatile char pages[1 << 20];
int main(void)
{
    for (int i = 0; i < 1 << 20; i += 4096)
        pages[i] = 1; // touching
}
END
    cc -g brief.c -o brief
    PATH=$PWD:$PATH pmu-rec -e page-faults:u -c 1 -- brief | pmu-agg --annotate --source -S main -f tsv >table 2>err
    assert_has table '// touching'
    # shellcheck disable=SC2016 # for the inner shell
    pmu-rec -e page-faults:u -c 1 -o run.pmu -- sh -c 'kill -STOP $PPID; ./brief; kill -CONT $PPID' 2>rec.err
    assert_has <(pmu-agg --annotate --source -S main -f tsv run.pmu 2>err) '// touching'
}

# jit_in_container SETUP MODE: the JIT has pid 1 and a /tmp of its own, and stays in this folder.
jit_in_container() {
    need_x86
    need_perf_events
    need_container
    trap 'touch one' EXIT
    [[ -e jit ]] || cc -O0 "$PROGRAMS/sym/reusing_jit.c" -o jit
    rm -f one
    "${CONTAIN[@]}" "mount -t tmpfs none /tmp; $1; exec ./jit $2 one" >map-path &
    wait_until test -s map-path
    pmu-rec -e cpu-clock:u -F 2000 -o run.pmu -p "$(child_of $!)" 2>rec.err &
    wait_until has_rows 30 run.pmu.part
    touch one
    wait
    rm map-path
    profile run.pmu dso,sym
    cell profile.tsv sym 'dso=[JIT]' | sed 's/^0x.*/unnamed/' | sort -u
}

test_a_map_in_the_own_tmp_under_the_own_pid() {
    need_container
    need_perf_events
    assert_equal "$(jit_in_container true append)" one
    assert_equal "$(jit_in_container true anew)" one
}

test_a_map_that_is_stale_or_no_plain_file_names_nothing() {
    need_container
    need_perf_events
    echo '0 7fffffffffff stale' >old.map
    touch -d yesterday old.map
    assert_equal "$(jit_in_container 'cp -p old.map /tmp/perf-1.map; mount -o remount,bind,ro /tmp' anew)" unnamed
    assert_equal "$(jit_in_container 'ln -s /dev/zero /tmp/perf-1.map' anew)" unnamed
    assert_equal "$(jit_in_container 'mkfifo /tmp/perf-1.map; exec 3<>/tmp/perf-1.map' anew)" unnamed
}

test_the_vdso_of_a_32_bit_process() {
    need_x86
    need_perf_events
    trap 'touch stop' EXIT
    # It calls access("stop") through the vDSO's entry, AT_SYSINFO, until that succeeds.
    cat >narrow.s <<'END'
.globl _start
_start: pop %eax; lea 4(%esp,%eax,4), %esp
1:  pop %eax; test %eax, %eax; jnz 1b
2:  pop %eax; pop %esi; cmp $32, %eax; jne 2b
3:  mov $33, %eax; mov $stop, %ebx; xor %ecx, %ecx; call *%esi; test %eax, %eax; jnz 3b
    mov $1, %eax; xor %ebx, %ebx; int $0x80
stop: .asciz "stop"
END
    cc -m32 -nostdlib -static narrow.s -o narrow
    touch stop ready
    ./narrow 2>/dev/null || skip "this kernel runs no 32-bit programs"
    rm stop
    record_until_sampled -- ./narrow
    pmu-agg --annotate -d '[vdso32]' -f tsv run.pmu >table 2>err
    assert_has <(cell table insn sym=__kernel_vsyscall) '%ebp'
}

test_a_cgroup_is_recorded_and_is_a_key() {
    service app
    cp app outsider
    local mount name=pmu-test-$$
    mount=$(cgroup_mount)
    [[ $mount ]] || skip "no cgroups are mounted"
    mkdir -p "$mount/$name/old" 2>/dev/null || skip "cannot make a cgroup"
    # shellcheck disable=SC2064 # the names are local
    trap "touch stop; wait; rmdir '$mount/$name'/*/ '$mount/$name'" EXIT
    or_skip pmu-rec -a -e cpu-clock:u -o /dev/null true
    ./outsider &
    (echo $BASHPID >"$mount/$name/old/cgroup.procs" && exec ./app) &
    pmu-rec -G "$name" -e cpu-clock:u -F 500 -o run.pmu 2>rec.err &
    local recorder=$!
    wait_until has_rows 10 run.pmu.part
    mkdir "$mount/$name/new" "$mount/$name-not"
    rmdir "$mount/$name-not"
    cp app newcomer
    (echo $BASHPID >"$mount/$name/new/cgroup.procs" && exec ./newcomer) &
    wait_until has_rows 10 run.pmu.part --comm newcomer
    pmu-rec --stat -G "$mount/$name/new/" -e cpu-clock -o counts.pmu sleep 0.01
    kill $recorder
    wait $recorder || true
    pmu-agg -s cgroup,comm -S serve -f tsv run.pmu 2>err | sed '1d; /^#/d' | cut -f 1,2 | sort >table
    assert_equal "$(xargs <table)" "/$name/new newcomer /$name/old app"
    assert_lacks <(pmu-cat -u run.pmu 2>err | strings) outsider
    assert_lacks <(pmu-cat -u run.pmu 2>err | strings) "$name-not"
    pmu-ratio -s cgroup -f tsv counts.pmu >table 2>err
    assert_equal "$(cell table cgroup | sort -u)" "/$name/new"
    assert_lacks <(pmu-cat --redact run.pmu 2>err | pmu-cat --info 2>err | grep -v cmd) "$name"
    assert_fails 1 "has no cgroup '../..'" pmu-rec -G ../.. true
}

# It is too large to be copied, so it stays mapped.
test_a_large_program_that_is_overwritten_under_a_pipe() {
    service app
    truncate -s 17M app
    mkfifo pipe
    pmu-sym -q pipe 2>err | cat >run.pmu &
    local reader=$!
    pmu-rec -e cpu-clock:u -F 2000 -- sh -c './app; echo >app; sleep 0.02' >pipe &
    wait_until has_rows 30 run.pmu -S serve
    touch stop
    wait $reader $!
    pmu-agg -s sym -f tsv run.pmu >table 2>err
    assert_equal "$(sed -n 2p table | cut -f 1)" serve
    assert_has err 'app changed during the recording'
}

run_tests
