/* The scripts hold no knowledge of envd: at each key press they ask the binary. */
#include "output.h"
#include "suggest.h"

static const char bash[] =
	"# Completion of envd for bash.\n"
	"_envd() {\n"
	"    local rest=${COMP_LINE:0:COMP_POINT} words=() word lines\n"
	"    # Bash splits words at \"=\" and \":\", so those are joined again.\n"
	"    for word in \"${COMP_WORDS[@]:0:COMP_CWORD}\" ''; do\n"
	"        if [[ ${#words[@]} -eq 0 || $rest == [[:space:]]* ]]; then words+=(''); fi\n"
	"        rest=${rest#\"${rest%%[![:space:]]*}\"}\n"
	"        words[${#words[@]} - 1]+=${word:-$rest}\n"
	"        rest=${rest#\"$word\"}\n"
	"    done\n"
	"    words=(\"${words[@]//[\\\"\\']/}\")\n"
	"    words=(\"${words[@]/#\\~\\//$HOME/}\")\n"
	"    word=${words[${#words[@]} - 1]}\n"
	"    mapfile -t lines < <(\"${words[0]}\" completion words -- \"${words[@]:1}\" "
	"2>/dev/null)\n"
	"    case ${lines[0]-} in\n"
	"    :files) compopt -o default ;;\n"
	"    :folders) compopt -o dirnames ;;\n"
	"    :programs) compopt -o default && mapfile -t COMPREPLY < <(compgen -c -- \"$2\") ;;\n"
	"    ?*)\n"
	"        lines=(\"${lines[@]%%$'\\t'*}\")\n"
	"        COMPREPLY=(\"${lines[@]#\"${word%\"$2\"}\"}\")\n"
	"        ;;\n"
	"    esac\n"
	"}\n"
	"complete -F _envd envd\n";

static const char zsh[] =
	"#compdef envd\n"
	"_envd() {\n"
	"    local -a typed lines\n"
	"    typed=(\"${(@Q)words[1,CURRENT-1]}\" \"$PREFIX\")\n"
	"    typed=(\"${(@)typed/#\\~\\//$HOME/}\")\n"
	"    lines=(${(f)\"$(\"$typed[1]\" completion words -- \"${(@)typed[2,-1]}\" "
	"2>/dev/null)\"})\n"
	"    case $lines[1] in\n"
	"    :files) compset -P 1 '--*='; _files ;;\n"
	"    :folders) compset -P 1 '--*='; _files -/ ;;\n"
	"    :programs) _command_names -e ;;\n"
	"    *)\n"
	"        lines=(\"${(@)${(@)lines//:/\\\\:}/$'\\t'/:}\")\n"
	"        _describe envd lines -M 'm:{a-zA-Z}={A-Za-z}'\n"
	"        ;;\n"
	"    esac\n"
	"}\n"
	"# This is either loaded from fpath, as the function itself, or evaluated.\n"
	"if [[ $funcstack[1] == _envd ]]; then _envd \"$@\"; else compdef _envd envd; fi\n";

static const char fish[] =
	"# Completion of envd for fish.\n"
	"function __envd_complete\n"
	"    set -l words (commandline -opc | string replace -r '^~/' $HOME/)\n"
	"    set -l typed (commandline -ct)\n"
	"    set -l lines ($words[1] completion words -- $words[2..-1] \"$typed\" 2>/dev/null)\n"
	"    # Fish completes paths for a command that it does not know.\n"
	"    switch \"$lines[1]\"\n"
	"        case :files\n"
	"            complete -C \"__envd_unknown $typed\"\n"
	"        case :folders\n"
	"            complete -C \"__envd_unknown $typed\" | string match -r '.*/$'\n"
	"        case :programs\n"
	"            complete -C \"$typed\"\n"
	"        case '*'\n"
	"            string join -- \\n $lines\n"
	"    end\n"
	"end\n"
	"complete -c envd -f -a '(__envd_complete)'\n";

static int complete(const struct invocation *invocation, cJSON *result, struct error *err)
{
	static const char *const scripts[][2] = {{"bash", bash}, {"zsh", zsh}, {"fish", fish}};
	const char *verb = invocation->operands.items[0];
	const struct strings rest = {.items = invocation->operands.items + 1,
				     .count = invocation->operands.count - 1};

	for (size_t i = 0; i < COUNT_OF(scripts); i++) {
		if (!text_equal(verb, scripts[i][0]))
			continue;
		if (rest.count)
			return error_input(err, "'envd completion' takes one shell at a time");
		json_put(result, "text", scripts[i][1]);
		return 0;
	}
	json_put(result, "text", suggest(invocation->arena, &rest));
	return 0;
}

static const struct verb verbs[] = {
	{"bash", "", "the script for bash"},
	{"zsh", "", "the script for zsh, to follow compinit"},
	{"fish", "", "the script for fish"},
	{"words", "[WORD...]", "what can stand in place of the last word; the scripts ask this"},
	{0},
};

const struct command completion_command = {
	.name = "completion",
	.operands = "VERB",
	.verbs = verbs,
	.summary = "Print the script that completes envd's commands in a shell",
	.description =
		"It completes commands, verbs, options and their values, and the names of "
		"GPUs, extensions, settings and installed packages. Put your shell's line "
		"below into its start-up file, unless a package of envd has installed the script.",
	.example = "eval \"$(envd completion bash)\"\n"
		   "eval \"$(envd completion zsh)\"\n"
		   "envd completion fish | source",
	.fewest_operands = 1,
	.most_operands = ANY_NUMBER,
	.run = complete,
	.show = print_text,
};
