#!/usr/bin/env bash
# Checks that includes run one way, that nothing below tools/ prints or exits, and that no two types
# share a name.
set -euo pipefail
cd "$(dirname "$0")/.."

# What each part may include besides itself.
declare -A allowed=(
    [base]=''
    [model]='base'
    [insn]='base'
    [kernel]='base model'
    [tracepoints]='base model'
    [metrics]='base model'
    [code]='base model insn'
    [aggregate]='base model metrics tracepoints'
    [stream]='base model aggregate'
    [stages]='base model kernel tracepoints aggregate stream'
    [symbols]='base model stream insn'
    [reports]='base model tracepoints insn metrics code aggregate'
    [capture]='base model tracepoints kernel symbols'
    [trace]='base model stream kernel symbols insn'
    [redact]='base model aggregate stream insn reports'
    [formats]='base model tracepoints insn metrics aggregate stream kernel stages symbols reports'
    [tools]='base model insn metrics aggregate stream kernel stages symbols reports capture trace redact formats'
)

part_of() {
    local path=${1#libtrace/}
    echo "${path%%/*}"
}

faults=0
while read -r file included; do
    from=$(part_of "$file") to=$(part_of "$included")
    if [[ " $from ${allowed[$from]} " != *" $to "* ]]; then
        echo "$file: $from may not include $to"
        faults=1
    fi
done < <(grep -r '^#include "' libtrace formats tools |
    sed -E 's|^((libtrace/)?[a-z]+)/.*:#include "((libtrace/)?[a-z]+)/.*|\1 \3|' | sort -u)

if grep -rnE '(^|[^_[:alnum:]])(printf|fprintf|puts|fputs|perror|exit)\(' --include='*.[ch]' libtrace formats; then
    echo 'Nothing below tools/ may print or exit.'
    faults=1
fi

if grep -rhoE '(struct|enum|union) pmu_\w+ \{' --include='*.[ch]' libtrace formats tools tests |
    cut -d ' ' -f 2 | sort | uniq -d | grep .; then
    echo 'Each of these tags has more than one definition.'
    faults=1
fi
exit $faults
