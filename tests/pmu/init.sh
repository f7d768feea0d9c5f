#!/bin/bash
# The guest's first process. It runs the test files, which print to the console, and powers off.
export PATH=/bin
/bin/busybox --install -s /bin
mount -t devtmpfs none /dev
mount -t proc none /proc
mount -t sysfs none /sys
mount -t tracefs none /sys/kernel/tracing
mount -t cgroup2 none /sys/fs/cgroup
ln -s /proc/self/fd /dev/fd
ln -s /proc/self/fd/2 /dev/stderr
stty -onlcr

CASE=$(</case)
export CASE
for file in /tests/pmu/guest/*.sh; do
    bash "$file" </dev/null || echo "not ok - $file ended with status $?"
done
echo '# The guest has finished.'
poweroff -f
