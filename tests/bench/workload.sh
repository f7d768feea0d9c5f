#!/usr/bin/env bash
# workload.sh SECONDS: keeps two cores busy with compilers, interpreters and text tools.
set -eu
root=$(cd "$(dirname "$0")/../.." && pwd)
end=$((SECONDS + $1))
mapfile -t sources < <(find "$root/libtrace/base" "$root/libtrace/stream" "$root/libtrace/model" -name '*.c' | sort)

compile() {
    local source
    while ((SECONDS < end)); do
        for source in "${sources[@]}"; do
            ((SECONDS < end)) || break
            gcc -O2 -D_GNU_SOURCE -iquote "$root" -S "$source" -o /dev/null
        done
    done
}

interpret() {
    while ((SECONDS < end)); do
        cat "${sources[@]}" | awk '{ for (r = 0; r < 60; r++) for (i = 1; i <= NF; i++) seen[$i r]++ }
            END { for (word in seen) print seen[word], word }' | sort -rn | xz -1 | sha256sum
        perl -e 'for my $i (1 .. 400000) { $h{$i % 5003} .= chr(97 + $i % 26) if $i =~ /[137]/ }'
        for ((i = 0; i < 30000; i++)); do : $((i * i % 7)); done
    done
}

compile &
interpret >/dev/null &
wait
