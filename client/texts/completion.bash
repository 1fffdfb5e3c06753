# Completion of envd for bash.
_envd() {
    local rest=${COMP_LINE:0:COMP_POINT} words=() word lines
    # Bash splits words at "=" and ":", so those are joined again.
    for word in "${COMP_WORDS[@]:0:COMP_CWORD}" ''; do
        if [[ ${#words[@]} -eq 0 || $rest == [[:space:]]* ]]; then words+=(''); fi
        rest=${rest#"${rest%%[![:space:]]*}"}
        words[${#words[@]} - 1]+=${word:-$rest}
        rest=${rest#"$word"}
    done
    words=("${words[@]//[\"\']/}")
    words=("${words[@]/#\~\//$HOME/}")
    word=${words[${#words[@]} - 1]}
    mapfile -t lines < <("${words[0]}" completion words -- "${words[@]:1}" 2>/dev/null)
    case ${lines[0]-} in
    :files) compopt -o default ;;
    :folders) compopt -o dirnames ;;
    :programs) compopt -o default && mapfile -t COMPREPLY < <(compgen -c -- "$2") ;;
    ?*)
        lines=("${lines[@]%%$'\t'*}")
        COMPREPLY=("${lines[@]#"${word%"$2"}"}")
        ;;
    esac
}
complete -F _envd envd
