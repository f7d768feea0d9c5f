# shellcheck shell=bash
# Bash completion for the pmu filters. The words come from each tool's own --help.

_pmu_words() {
    local tool=$1 previous=$2
    case $previous in
    -f | --format) "$tool" --help | sed -n 's/^Formats: //p' ;;
    --from) "$tool" --from '?' -f tsv 2>&1 | sed 's/.*the kinds are //; s/,//g' ;;
    --embed) echo names lines code all ;;
    -s | --sort)
        echo comm pid tid cpu core socket pmu dso sym addr srcline srcfile inline time \
            daddr dline dpage dsym mem snoop tlb run file cmd host exit
        ;;
    -M | --metrics)
        echo basic summary flops ilp tma
        pmu-ratio --list -f tsv -F metric 2>/dev/null | sed '1d; /^#/d'
        ;;
    -e | --event)
        [[ $tool == *pmu-rec ]] && "$tool" --list 2>/dev/null | sed '1d; /^#/d' | cut -f 1
        ;;
    esac
}

_pmu_complete() {
    local tool=$1 current=$2 previous=$3 words listed=
    if [[ $current == -* ]]; then
        words=$("$tool" --help | sed -nE 's/^  (-., | {4})(--[a-z0-9-]+).*/\2/p')
    else
        words=$(_pmu_words "$tool" "$previous")
        [[ $current == *,* ]] && listed=${current%,*},
    fi
    mapfile -t COMPREPLY < <(compgen -P "$listed" -W "$words" -- "${current##*,}")
}

complete -o default -F _pmu_complete pmu-rec pmu-cat pmu-sym pmu-agg pmu-lbr pmu-ratio
