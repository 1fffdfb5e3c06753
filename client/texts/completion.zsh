#compdef envd
_envd() {
    local -a typed lines
    typed=("${(@Q)words[1,CURRENT-1]}" "$PREFIX")
    typed=("${(@)typed/#\~\//$HOME/}")
    lines=(${(f)"$("$typed[1]" completion words -- "${(@)typed[2,-1]}" 2>/dev/null)"})
    case $lines[1] in
    :files) compset -P 1 '--*='; _files ;;
    :folders) compset -P 1 '--*='; _files -/ ;;
    :programs) _command_names -e ;;
    *)
        lines=("${(@)${(@)lines//:/\\:}/$'\t'/:}")
        _describe envd lines -M 'm:{a-zA-Z}={A-Za-z}'
        ;;
    esac
}
# This is either loaded from fpath, as the function itself, or evaluated.
if [[ $funcstack[1] == _envd ]]; then _envd "$@"; else compdef _envd envd; fi
