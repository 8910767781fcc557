#compdef mprof
# The program itself says what may come next.
local -a answer offers
answer=("${(@f)$(${(Q)~words[1]} complete "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)}")
[[ $PREFIX == --*=* ]] && compset -P 1 '*='

case $answer[1] in
words)
    offers=("${(@)${(@)answer[2,-1]//:/\\:}/$'\t'/:}")
    local -a with_value=(${(M)offers:#--[^:]#=:*}) others=(${offers:#--[^:]#=:*})
    _describe argument others -- with_value -S ''
    ;;
programs) _alternative 'commands:program:_command_names -e' 'files:program:_files -g "*(-*)"' ;;
processes) _pids ;;
folders) _files -/ ;;
*) _files ;;
esac
