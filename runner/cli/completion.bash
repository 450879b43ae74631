#!/usr/bin/env bash
# Bash completion for ubound. Commands and options come from --help, so they are never stale.

_ubound_offer() {
    mapfile -t COMPREPLY < <(compgen -W "$1" -- "$2")
}

_ubound() {
    local program=${1/#\~/$HOME} word=$2 previous=$3 command=${COMP_WORDS[1]} i
    COMPREPLY=()
    if ((COMP_CWORD == 1)); then
        _ubound_offer "--help --version $("$program" --help |
            sed -n '/^Commands:/,/^$/s/^  \([a-z]*\).*/\1/p')" "$word"
        return
    fi
    for ((i = 2; i < COMP_CWORD; i++)); do
        [[ ${COMP_WORDS[i]} == -- ]] || continue
        if [[ $command == run || $command == try ]] && ((i + 1 == COMP_CWORD)); then
            mapfile -t COMPREPLY < <(compgen -c -- "$word")
        fi
        return
    done
    # Bash splits --option=value at the sign.
    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
    if [[ $previous == --method ]]; then
        _ubound_offer 'twin scout both' "${word#=}"
    elif [[ $previous == --only ]]; then
        _ubound_offer 'keep-memory huge-pages prefetch' "${word#=}"
    elif [[ $previous == --variant ]]; then
        _ubound_offer "$("$program" patch --help |
            sed -n '/^Variants/,/^$/s/^  \([a-z0-9-]*\) .*/\1/p')" "${word#=}"
    elif [[ $word == -* ]]; then
        _ubound_offer "$("$program" "$command" --help 2>/dev/null |
            sed -En 's/^  (-[a-z], )?(--[a-z-]+).*/\2/p')" "$word"
    fi
}

complete -o default -o filenames -F _ubound ubound
