#include "options.h"

#include "base/file.h"

// clang-format off
const struct option options[] = {
	{"requirement", 'r', OPTION_LIST, OPTIONS_REQUEST, "FILE", "ask for what requirements.txt, pyproject.toml, environment.yml or pylock.toml lists"},
	{"extra", 0, OPTION_LIST, OPTIONS_REQUEST, "NAME", "also ask for this extra of the project"},
	{"group", 0, OPTION_LIST, OPTIONS_REQUEST, "NAME", "also ask for this dependency group of the project"},
	{"constraint", 'c', OPTION_LIST, OPTIONS_REQUEST, "FILE", "limit versions without asking for them"},
	{"editable", 'e', OPTION_LIST, OPTIONS_REQUEST, "PATH", "install a project so that edits to it take effect"},
	{"python", 0, OPTION_VALUE, OPTIONS_REQUEST, "VERSION|PATH", "the interpreter to use or supply"},
	{"source", 0, OPTION_LIST, OPTIONS_REQUEST, "NAME=PATH|URL", "build NAME from this folder, archive or git+URL"},
	{"upgrade", 'U', OPTION_OPTIONAL_NAME, OPTIONS_REQUEST, "[PACKAGE]", "choose this package, or everything, anew"},
	{"relax", 0, OPTION_FLAG, OPTIONS_REQUEST, NULL, "if the pins cannot work, move the fewest the shortest way"},
	{"exclude-newer", 0, OPTION_VALUE, OPTIONS_REQUEST, "DATE|none", "take only what had been published by then"},
	{"era", 0, OPTION_VALUE, OPTIONS_REQUEST, "DATE|none", "prefer the versions of that date (default: a project's own)"},
	{"compilers", 0, OPTION_VALUE, OPTIONS_REQUEST, "auto|always|never", "put nvcc, g++ and ninja into the environment, for code that compiles at import"},
	{"bridge", 0, OPTION_LIST, OPTIONS_REQUEST, "NAMES", "restore these removed names of a library, though no use was seen"},
	{"no-bridge", 0, OPTION_LIST, OPTIONS_REQUEST, "NAMES|:all:|:none:", "leave these bridges out"},
	{"pre", 0, OPTION_FLAG, OPTIONS_REQUEST, NULL, "rank prereleases with stable versions"},
	{"prefer-binary", 0, OPTION_FLAG, OPTIONS_REQUEST, NULL, "rank versions with a wheel before newer ones without"},
	{"require-hashes", 0, OPTION_FLAG, OPTIONS_REQUEST, NULL, "refuse a package whose hash the request does not give"},
	{"no-binary", 0, OPTION_LIST, OPTIONS_REQUEST, "NAMES|:all:", "take no wheels for these"},
	{"only-binary", 0, OPTION_LIST, OPTIONS_REQUEST, "NAMES|:all:", "build nothing for these"},

	{"stack", 0, OPTION_FLAG, OPTIONS_RESOLVE, NULL, "only the GPU stack, from the matrix, with no network"},
	{"format", 0, OPTION_VALUE, OPTIONS_EXPORT, "pylock|requirements|oci", "what to write"},
	{"base", 0, OPTION_VALUE, OPTIONS_EXPORT, "IMAGE|PATH", "the image to build on: REGISTRY/NAME:TAG, an OCI layout or what 'docker save' wrote"},
	{"tag", 0, OPTION_VALUE, OPTIONS_EXPORT, "NAME:TAG", "the image's name (default: that of its file)"},
	{"output", 'o', OPTION_VALUE, OPTIONS_OUTPUT, "PATH", "where to write the result"},
	{"inplace", 0, OPTION_FLAG, OPTIONS_BUILD, NULL, "build the extensions below a folder where they lie"},
	{"jobs", 'j', OPTION_VALUE, OPTIONS_COMPILING, "N|auto", "compilers at a time (auto goes by cores and free memory)"},
	{"build-env", 0, OPTION_LIST, OPTIONS_REQUEST | OPTIONS_BUILD, "[PACKAGE:]NAME=VALUE", "set a variable in builds; the lock keeps it"},
	{"sandbox", 0, OPTION_VALUE, OPTIONS_COMPILING | OPTIONS_RUNNING, "auto|require|off", "off lets packages' code reach your files and the network"},
	{"no-run", 0, OPTION_FLAG, OPTIONS_RUNNING, NULL, "only read the binaries, and run nothing on the GPU"},
	{"fix", 0, OPTION_FLAG, OPTIONS_DOCTOR, NULL, "apply the remedies to an envd environment, or offer a mended copy of any other"},
	{"copy", 0, OPTION_VALUE, OPTIONS_DOCTOR, "DIR", "with --fix, make that copy here without asking"},
	{"dry-run", 0, OPTION_FLAG, OPTIONS_CHANGE, NULL, "show what would be added, removed and moved, and change nothing"},
	{"bundle", 0, OPTION_VALUE, OPTIONS_BUNDLE, "FILE", "install from what 'envd bundle' wrote"},

	{"gpu", 0, OPTION_LIST, OPTIONS_HOST, "GPU|CAPABILITY", "plan for this GPU in place of this machine's"},
	{"driver", 0, OPTION_VALUE, OPTIONS_HOST, "VERSION", "plan for this NVIDIA driver"},
	{"glibc", 0, OPTION_VALUE, OPTIONS_HOST, "VERSION", "plan for this glibc"},
	{"host", 0, OPTION_LIST, OPTIONS_HOST, "FILE", "plan for the machine that 'envd detect --json' described"},
	{"cpu", 0, OPTION_FLAG, OPTIONS_HOST, NULL, "plan for no GPU; the environment remembers it"},
	{"no-cpu", 0, OPTION_FLAG, OPTIONS_CHANGE, NULL, "plan for this machine's GPU again, after --cpu"},
	{"partition", 0, OPTION_LIST, OPTIONS_HOST, "NAME", "plan for a Slurm partition's nodes, which short jobs detect"},
	{"each", 0, OPTION_FLAG, OPTIONS_EACH, NULL, "give each machine that is named a set of its own in the lock"},
	{"drop-machine", 0, OPTION_LIST, OPTIONS_EACH, "NAME", "take this machine's set out of the lock"},
	{"machine", 0, OPTION_VALUE, OPTIONS_MACHINE, "NAME", "take this machine's set, of the lock's several"},

	{"build-on", 0, OPTION_VALUE, OPTIONS_COMPILING, "NAME|none", "compile in jobs on this Slurm partition, and test on real nodes"},
	{"account", 0, OPTION_VALUE, OPTIONS_HOST | OPTIONS_COMPILING, "NAME", "the account of Slurm jobs"},
	{"qos", 0, OPTION_VALUE, OPTIONS_HOST | OPTIONS_COMPILING, "NAME", "their quality of service"},
	{"time", 0, OPTION_VALUE, OPTIONS_HOST | OPTIONS_COMPILING, "TIME", "their time limit, as sbatch takes it"},
	{"sbatch-option", 0, OPTION_LIST, OPTIONS_HOST | OPTIONS_COMPILING, "OPTION", "any other option, as in --sbatch-option=--mem=32G"},

	{"prefix", 0, OPTION_VALUE, OPTIONS_PLACES, "DIR", "the environment (default: .venv)"},
	{"lock", 0, OPTION_VALUE, OPTIONS_PLACES, "FILE", "the lock (default: envd.lock)"},

	{"index-url", 'i', OPTION_VALUE, OPTIONS_SOURCES, "URL", "the Python index"},
	{"extra-index-url", 0, OPTION_LIST, OPTIONS_SOURCES, "URL", "a further Python index, which alone supplies the names that it has"},
	{"public-index", 0, OPTION_LIST, OPTIONS_SOURCES, "URL|HOST", "this index is not private, so its names may come from others too"},
	{"find-links", 'f', OPTION_LIST, OPTIONS_SOURCES, "URL|DIR", "a page or folder of wheels and sdists"},
	{"no-index", 0, OPTION_FLAG, OPTIONS_SOURCES, NULL, "use no Python index, only --find-links"},
	{"torch-index", 0, OPTION_VALUE, OPTIONS_SOURCES, "URL|none", "the root of PyTorch's per-CUDA indexes"},
	{"conda-channel", 0, OPTION_VALUE, OPTIONS_SOURCES, "URL|none", "conda-forge"},
	{"debian-mirror", 0, OPTION_VALUE, OPTIONS_SOURCES, "URL|none", "Debian's archive, for nvcc 11.8"},
	{"nvidia-redist", 0, OPTION_VALUE, OPTIONS_SOURCES, "URL|none", "NVIDIA's redistributable archives"},
	{"cuda-home", 0, OPTION_VALUE, OPTIONS_SOURCES, "DIR|none", "a CUDA toolkit of this machine"},
	{"allow-hosts", 0, OPTION_VALUE, OPTIONS_SOURCES, "HOSTS", "treat every other host as unreachable"},
	{"ca-bundle", 0, OPTION_VALUE, OPTIONS_SOURCES, "FILE", "the certificate authorities to trust"},
	{"trusted-host", 0, OPTION_LIST, OPTIONS_SOURCES, "HOST[:PORT]", "do not check this host's certificate"},
	{"proxy", 0, OPTION_VALUE, OPTIONS_SOURCES, "URL", "the proxy for every request"},
	{"refresh", 0, OPTION_FLAG, OPTIONS_SOURCES, NULL, "read the indexes again, and solve again"},

	{"cache-server", 0, OPTION_VALUE, OPTIONS_SOURCES, "URL|none", "the lab's cache"},
	{"publish", 0, OPTION_FLAG, OPTIONS_LAB, NULL, "share what is compiled with the lab's cache"},
	{"key", 0, OPTION_LIST, OPTIONS_CACHE, "KEY", "trust the builds that this key has signed"},
	{"token-file", 0, OPTION_VALUE, OPTIONS_CACHE | OPTIONS_CONFIG, "FILE", "the file that holds your token for the lab's cache"},
	{"max-size", 0, OPTION_VALUE, OPTIONS_CACHE | OPTIONS_SERVE | OPTIONS_CONFIG, "SIZE", "evict what was used longest ago beyond this, such as 50G"},

	{"listen", 0, OPTION_VALUE, OPTIONS_SERVE, "ADDRESS:PORT", "where to listen (default: 127.0.0.1:8642)"},
	{"root", 0, OPTION_VALUE, OPTIONS_SERVE, "DIR", "where the server keeps its files"},
	{"tls-cert", 0, OPTION_VALUE, OPTIONS_SERVE, "FILE", "serve HTTPS with this certificate chain"},
	{"tls-key", 0, OPTION_VALUE, OPTIONS_SERVE, "FILE", "the certificate's private key"},
	{"private", 0, OPTION_FLAG, OPTIONS_SERVE, NULL, "ask for a token for reading too"},
	{"max-upload", 0, OPTION_VALUE, OPTIONS_SERVE, "SIZE", "the largest build that may be published"},
	{"git-source", 0, OPTION_LIST, OPTIONS_SERVE, "URL", "also cache commits of the repositories below this"},
	{"s3", 0, OPTION_VALUE, OPTIONS_SERVE, "URL", "share files and builds through this bucket"},
	{"expires", 0, OPTION_VALUE, OPTIONS_SERVE, "DURATION|DATE|never", "when a new token ends, such as 90d (default: never)"},
	{"access-log", 0, OPTION_VALUE, OPTIONS_SERVE, "FILE", "where to log requests"},

	{"json", 0, OPTION_FLAG, OPTIONS_GENERAL, NULL, "print the result as one JSON object"},
	{"quiet", 'q', OPTION_FLAG, OPTIONS_GENERAL, NULL, "print no progress, notes or warnings"},
	{"offline", 0, OPTION_FLAG, OPTIONS_GENERAL, NULL, "use only what is stored"},
	{"no-daemon", 0, OPTION_FLAG, OPTIONS_GENERAL, NULL, "work in this process"},
	{"home", 0, OPTION_VALUE, OPTIONS_GENERAL, "DIR", "where envd keeps its store and caches"},
	{"help", 'h', OPTION_FLAG, OPTIONS_GENERAL, NULL, "show this help"},
	{"version", 'V', OPTION_FLAG, OPTIONS_GENERAL, NULL, "show envd's version"},
	{0},
};
// clang-format on

const struct option *option_find(const char *argument, const char **attached)
{
	const bool is_long = argument[1] == '-';
	const size_t length = is_long ? strcspn(argument, "=") : 2;

	*attached = argument[length] ? argument + length + is_long : NULL;
	for (const struct option *option = options; option->name; option++)
		if (is_long ? slice_is((struct slice){argument + 2, length - 2}, option->name)
			    : option->letter == argument[1])
			return option;
	return NULL;
}

const char *option_value(struct arena *arena, const char *typed)
{
	const char *home = getenv("HOME");

	return home && text_starts(typed, "~/") && !path_exists(typed)
		       ? arena_printf(arena, "%s%s", home, typed + 1)
		       : typed;
}

bool option_is_shown_for(const struct option *option, const struct command *command)
{
	return option->group & (OPTIONS_GENERAL | (command ? command->option_groups : 0));
}
