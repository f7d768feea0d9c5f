# shellcheck shell=bash
# Bash completion for the pmu filters. The words come from the tools themselves where they list them.

# The cells of the table that a command prints, without its header and notes.
_pmu_cells() {
    "$@" | sed '1d; /^#/d'
}

# _pmu_values TOOL OPTION: what may follow the option.
_pmu_values() {
    local tool=$1 tags='run file cmd host exit'
    case ${tool##*/}:$2 in
    pmu-rec:-f | pmu-rec:--format) echo text tsv csv json md latex ;;
    pmu-rec:-e | pmu-rec:--event) _pmu_cells "$tool" --list | cut -f 1 ;;
    pmu-rec:--call-graph) echo fp dwarf lbr no ;;
    pmu-lbr:-s | pmu-lbr:--sort) echo kind dso sym srcline {dso,symbol,srcline,addr}_{from,to} ;;
    *:-s | *:--sort) pmu-agg --help | sed -n '/^Keys:/,/^$/p' | tr '\n' ' ' |
        sed "s/^Keys://; s/,.*/ $tags/" ;;
    *:--by) echo "$tags" ;;
    *:-f | *:--format) "$tool" --help | sed -n 's/^Formats: //p' ;;
    *:--from) "$tool" --from '?' -f tsv 2>&1 | sed 's/.*the kinds are //; s/,//g' ;;
    *:--embed) echo names lines code all ;;
    *:-M | *:--metrics) _pmu_cells pmu-ratio --list -F metric,groups ;;
    *:--model) _pmu_cells pmu-ratio --list-models -F model,other_names ;;
    esac
}

# Bash offers file names where this offers nothing.
_pmu_complete() {
    local tool=$1 current=$2 previous=$3 words listed=
    COMPREPLY=()
    if [[ $tool == *pmu-rec && $previous == -- ]]; then
        mapfile -t COMPREPLY < <(compgen -c -- "$current")
        return
    fi
    [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *' -- '* ]] && return
    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
    if [[ $current == -* ]]; then
        words=$("$tool" --help 2>/dev/null | sed -nE 's/^  (-., | {4})(--[a-z0-9-]+).*/\2/p')
    else
        words=$(_pmu_values "$tool" "$previous" 2>/dev/null)
        [[ $current == *,* ]] && listed=${current%,*},
    fi
    mapfile -t COMPREPLY < <(compgen -P "$listed" -W "$words" -- "${current##*,}" | sort -u)
}

complete -o default -F _pmu_complete pmu-rec pmu-cat pmu-sym pmu-agg pmu-lbr pmu-ratio
