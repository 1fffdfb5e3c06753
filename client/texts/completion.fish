# Completion of envd for fish.
function __envd_complete
    set -l words (commandline -opc | string replace -r '^~/' $HOME/)
    set -l typed (commandline -ct)
    set -l lines ($words[1] completion words -- $words[2..-1] "$typed" 2>/dev/null)
    # Fish completes paths for a command that it does not know.
    switch "$lines[1]"
        case :files
            complete -C "__envd_unknown $typed"
        case :folders
            complete -C "__envd_unknown $typed" | string match -r '.*/$'
        case :programs
            complete -C "$typed"
        case '*'
            string join -- \n $lines
    end
end
complete -c envd -f -a '(__envd_complete)'
