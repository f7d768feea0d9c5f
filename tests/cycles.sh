#!/usr/bin/env bash
# Checks that no source files use each other in a cycle, by the symbols of their objects.
# Prints each use that lies on a cycle. Usage: tests/cycles.sh OBJECT...
set -euo pipefail

uses=$(nm -A -P -g "$@" | sed -E 's|^.*/obj/||; s|\.o:|.c|' | awk '
    function visit(start, file,    i) {
        if ((start, file) in reaches)
            return
        reaches[start, file] = 1
        for (i = 1; i <= need_count[file]; i++)
            if (needs[file, i] in definer)
                visit(start, definer[needs[file, i]])
    }
    $3 == "U" { needs[$1, ++need_count[$1]] = $2; files[$1] = 1; next }
    { definer[$2] = $1 }
    END {
        for (file in files)
            visit(file, file)
        for (file in files)
            for (i = 1; i <= need_count[file]; i++)
                if (needs[file, i] in definer && (definer[needs[file, i]], file) in reaches)
                    symbols[file " uses " definer[needs[file, i]] ":"] = \
                        symbols[file " uses " definer[needs[file, i]] ":"] " " needs[file, i]
        for (use in symbols)
            print use symbols[use]
    }' | sort)

if [[ $uses ]]; then
    printf '%s\nEach of these uses is part of a cycle.\n' "$uses"
    exit 1
fi
