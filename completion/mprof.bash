# Completion for mprof, which itself says what may come next.
_mprof() {
    local typed=${COMP_LINE:0:COMP_POINT} current=$2 words answer
    # COMP_WORDS is cut at each = and :, so the line is split again. The dot keeps an empty last word.
    # shellcheck disable=SC2162 # backslashes are to join words
    read -a words <<<"$typed."
    words[-1]=${words[-1]%.}
    mapfile -t answer < <("${1/#\~/$HOME}" complete "${words[@]:1}" 2>/dev/null | cut -f1)

    COMPREPLY=()
    case ${answer[0]-} in
    words)
        local word
        for word in "${answer[@]:1}"; do
            [[ $word != "$current"* ]] || COMPREPLY+=("$word")
        done
        [[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace
        ;;
    programs)
        compopt -o filenames
        mapfile -t COMPREPLY < <(compgen -c -- "$current")
        ;;
    processes) mapfile -t COMPREPLY < <(cd /proc && compgen -d -X '*[!0-9]*' -- "$current") ;;
    folders) compopt -o dirnames ;;
    *) compopt -o default ;;
    esac
}
complete -F _mprof mprof
