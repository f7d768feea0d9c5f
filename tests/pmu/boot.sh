#!/usr/bin/env bash
# Boots Debian's arm64 kernel on QEMU's emulated PMU, with the cross-built tools and perf, and
# prints the results of the test files in guest/, which run there. With --missing, it only
# says what it lacks for that.
# shellcheck source=tests/support/harness.sh
source "$(dirname "$0")/../support/harness.sh"
set -e -o pipefail
trap 'rm -rf "$SHARED"' EXIT
readonly GUEST=$BUILD/guest IMAGE=$SHARED/image

what_is_missing() {
    command -v qemu-system-aarch64 >/dev/null || echo 'install qemu-system-arm'
    command -v aarch64-linux-gnu-gcc >/dev/null || echo 'install gcc-aarch64-linux-gnu'
    command -v cpio >/dev/null || echo 'install cpio'
    [[ -e $GUEST/kernel ]] || echo 'run make fetch-guest'
}

# add_libraries FILE...: copies in the shared libraries that these need, and what those need.
add_libraries() {
    local name
    for name in $(aarch64-linux-gnu-readelf -d "$@" | awk -F '[][]' '/NEEDED/ { print $2 }'); do
        [[ ! -e $IMAGE/lib/$name ]] || continue
        cp -L "$(find "$GUEST"/root/{,usr/}lib/aarch64-linux-gnu -name "$name" -print -quit)" "$IMAGE/lib"
        add_libraries "$IMAGE/lib/$name"
    done
}

make_image() {
    local name
    mkdir -p "$IMAGE"/{bin,lib,etc,dev,proc,sys,tmp,tests/support,build}
    chmod 1777 "$IMAGE/tmp"
    for name in bash busybox mawk perf; do
        cp "$(find "$GUEST"/root/{,usr/}bin -name $name -print -quit)" "$IMAGE/bin"
    done
    ln -s mawk "$IMAGE/bin/awk"
    cp "$GUEST"/cross/bin/* "$IMAGE/bin"
    for name in "$ROOT/tests/pmu/spin.c" "$PROGRAMS/naps.c"; do
        aarch64-linux-gnu-gcc -O1 -g -fno-omit-frame-pointer "$name" -o "$IMAGE/bin/$(basename "$name" .c)"
    done
    add_libraries "$IMAGE"/bin/*
    cp -r "$ROOT/tests/pmu" "$IMAGE/tests"
    cp "$ROOT"/tests/support/*.sh "$IMAGE/tests/support"
    printf '%s\n' root:x:0:0::/:/bin/sh user:x:1000:1000::/:/bin/sh >"$IMAGE/etc/passwd"
    echo "${CASE:-}" >"$IMAGE/case"
    chmod -R a+rX "$IMAGE"
    (cd "$IMAGE" && find . | cpio --quiet -o -H newc -R 0:0) >"$SHARED/image.cpio"
}

# With -icount, an instruction takes one cycle and one nanosecond of the guest's time, whatever the
# host's load. The emulator has one instruction count for all CPUs, so the guest gets one CPU.
boot() {
    qemu-system-aarch64 -machine virt -cpu neoverse-n1,pmu=on -m 1024 -icount shift=0,sleep=off \
        -nodefaults -nic none -display none -serial stdio -no-reboot \
        -kernel "$GUEST/kernel" -initrd "$SHARED/image.cpio" \
        -append 'quiet console=ttyAMA0 panic=-1 rdinit=/tests/pmu/init.sh'
}

missing=$(what_is_missing)
if [[ ${1:-} == --missing ]]; then
    echo "$missing"
elif [[ $missing ]]; then
    echo "ok 1 - the guest # SKIP ${missing//$'\n'/, and }"
else
    make_image
    boot | tee "$SHARED/console"
    grep -q '^# The guest has finished' "$SHARED/console"
fi
