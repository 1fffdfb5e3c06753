/* The forms that a text in the matrix can be required to have. */
#include <fnmatch.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/pattern.h"
#include "db/bridges.h"
#include "db/tables.h"
#include "formats/conda/conda_spec.h"
#include "formats/python/requirement.h"
#include "formats/text/units.h"
#include "formats/web/url.h"

#define NUMBER "@(0|[1-9]?([0-9])?([0-9]))"
#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"
#define NAME_CHARACTERS DIGITS "_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum {
	PCI_ID_DIGITS = 4,
	COMMIT_DIGITS = 40,
	LONGEST_NUMBERS = 32,
};

#define FORM(name, expected, condition)                                                            \
	static bool is_##name(struct arena *arena, const char *text)                               \
	{                                                                                          \
		(void)arena;                                                                       \
		return (condition);                                                                \
	}                                                                                          \
	const struct form form_##name = {is_##name, expected}

static bool has_numbers(const char *text, const char *pattern)
{
	return strlen(text) <= LONGEST_NUMBERS && fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

static bool has_hex_digits(const char *text, size_t count)
{
	return strlen(text) == count && strspn(text, HEX_DIGITS) == count;
}

/* Rows refer to each other's versions by their text, so each has one spelling. */
static bool is_public_version(struct arena *arena, const char *text, size_t fewest_parts)
{
	struct version version;

	return version_parse(arena, text, &version, IGNORE_ERROR) == 0 && !version.local &&
	       !version.epoch && version.release_count >= fewest_parts &&
	       text_equal(version.text, text);
}

/* Where the dotted name at the start of the text ends; NULL if there is none. */
static const char *after_dotted_name(const char *text)
{
	if (strlen(text) > LONGEST_DOTTED_NAME)
		return NULL;
	for (;; text++) {
		const size_t length = strspn(text, NAME_CHARACTERS);

		if (!length || strspn(text, DIGITS))
			return NULL;
		text += length;
		if (*text != '.')
			return text;
	}
}

/*
 * A used name is a dotted name, or has one of these forms:
 *
 *   torch.fft()                          any call
 *   yaml.load()/1                        a call with one positional argument and no other
 *   torch.load()!weights_only            a call without that keyword
 *   transformers.Trainer()=tokenizer     a keyword that a call takes, for diagnose alone
 *   .getsize                             an attribute of anything but an import
 *   '--local_rank                        a string that starts with two dashes
 *   class torch.autograd.Function/self   a subclass whose forward is no static method
 *   ffi 1514406e75d16829                 in a bridge, an extension for torch.utils.ffi
 */
static bool is_use(const char *text)
{
	const char *rest = after_dotted_name(text);

	if (text_starts(text, "'--"))
		return text[strlen("'--")] != '\0';
	if (text_starts(text, "."))
		return text_equal(after_dotted_name(text + 1), "") && !strchr(text + 1, '.');
	if (text_starts(text, "class "))
		return text_equal(after_dotted_name(text + strlen("class ")), "/self");
	if (text_starts(text, "ffi "))
		return has_hex_digits(text + strlen("ffi "), FFI_DIGEST_DIGITS);
	if (rest && (text_starts(rest, "()!") || text_starts(rest, "()=")))
		return text_equal(after_dotted_name(rest + strlen("()!")), "");
	return rest && (!*rest || text_equal(rest, "()") || has_numbers(rest, "()/" NUMBER));
}

static bool is_module_or_member(const char *text)
{
	const char *rest = after_dotted_name(text);

	return rest && text_equal(*rest == ':' ? after_dotted_name(rest + 1) : rest, "");
}

static bool is_name_with_extra(struct arena *arena, const char *text)
{
	struct requirement parsed;

	if (requirement_parse(arena, text, PARSE_STRICT, &parsed, IGNORE_ERROR) < 0)
		return false;
	return text_equal(text, parsed.extras.count ? arena_printf(arena, "%s[%s]", parsed.name,
								   parsed.extras.items[0])
						    : parsed.name);
}

FORM(words, "a text that is not empty", slice_trim(slice_of(text)).length);
FORM(capability, "a compute capability such as \"8.6\"",
     has_numbers(text, NUMBER ".[0-9]") && capability_parse(text));
FORM(minor, "a major and a minor version such as \"12.4\"", has_numbers(text, NUMBER "." NUMBER));
FORM(dotted, "numbers with dots between them", has_numbers(text, NUMBER "*(.+([0-9]))"));
FORM(cuda_of_wheel, "a CUDA such as \"12\" or \"11.8\", or \"name\" or \"version\"",
     has_numbers(text, "@(name|version|" NUMBER "?(." NUMBER "))"));
FORM(gpu_target, "a compute capability such as \"8.6\" or \"9.0a\"",
     has_numbers(text, "[1-9]?([0-9]).[0-9]?([af])"));
FORM(soname, "a library's name such as \"libcublas.so.12\"",
     path_matches("lib+([A-Za-z0-9_+-]).so*(.+([0-9]))", text));
FORM(python, "a Python such as \"3.12\" or \"3.13t\"", has_numbers(text, "[23]." NUMBER "?(t)"));
FORM(release, "a full version with no label, such as \"2.5.1\"", is_public_version(arena, text, 3));
FORM(version, "a version", version_parse(arena, text, &(struct version){0}, IGNORE_ERROR) == 0);
FORM(pin, "one version such as \"==0.20.1\"",
     text_starts(text, "==") && is_public_version(arena, text + strlen("=="), 1));
FORM(range, "a range such as \">=1.8,<2\"",
     specifiers_parse(arena, text, PARSE_STRICT, &(struct specifiers){0}, IGNORE_ERROR) == 0);
FORM(name, "a package's name", name_is_valid(text));
FORM(normal_name, "a package's name in lower case, with '-' between its words",
     name_is_valid(text) && text_equal(name_normalise(arena, text), text));
FORM(module, "a module's name such as \"google.protobuf\"",
     text_equal(after_dotted_name(text), ""));
FORM(used_name, "a name such as \"numpy.float\", or a call such as \"yaml.load()/1\"",
     is_use(text));
FORM(alias, "a module, or a name in one such as \"numpy:float\"", is_module_or_member(text));
FORM(bridge_name, "lower-case letters and digits, with '-' or '.' between its words",
     strlen(text) <= LONGEST_DOTTED_NAME && fnmatch("[a-z]*([a-z0-9.-])", text, FNM_EXTMATCH) == 0);
FORM(date, "a date such as \"2020-10-27\"",
     has_numbers(text, "[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]") && timestamp_parse(text) > 0);
FORM(conda_spec, "a conda spec such as \"cuda-version=12.4\"",
     conda_spec_parse(arena, text, &(struct conda_spec){0}, IGNORE_ERROR) == 0);
FORM(pci_id, "four lower-case hex digits", has_hex_digits(text, PCI_ID_DIGITS));
FORM(commit, "a commit's 40 hex digits", has_hex_digits(text, COMMIT_DIGITS));
FORM(sha256, "64 lower-case hex digits", sha256_is_valid(text));
FORM(path, "a relative path with no '..'", path_stays_inside(text));
FORM(pattern, "a POSIX extended regular expression", *text &&pattern_compile(arena, text, false));
FORM(deb_path, "the relative path of a .deb file",
     path_stays_inside(text) && text_ends(text, ".deb"));
FORM(url, "a URL with no credentials",
     url_check(text, IGNORE_ERROR) == 0 && !url_credentials(arena, text));
FORM(site, "a URL with no credentials, or \"none\"",
     text_equal(text, "none") || is_url(arena, text));
FORM(variant, "a package's name in lower case, with at most one extra, such as \"jax[cuda12]\"",
     is_name_with_extra(arena, text));
FORM(requirement, "a requirement such as \"ninja>=1.10\"",
     requirement_parse(arena, text, PARSE_STRICT, &(struct requirement){0}, IGNORE_ERROR) == 0);
