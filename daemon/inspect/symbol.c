/* What the name of a symbol says, under the Itanium C++ ABI. */
#include <ctype.h>

#include "inspect/binary.h"

/* Takes "3c10" from the front. The slice is empty where no identifier starts. */
static struct slice take_identifier(const char **cursor)
{
	char *start;
	const size_t length = isdigit((unsigned char)**cursor) ? strtoul(*cursor, &start, 10) : 0;

	if (!length || strnlen(start, length) < length)
		return slice_of("");
	*cursor = start + length;
	return (struct slice){start, length};
}

/* Skips the letters that mark nesting, qualifiers and vtables. NULL for a C name. */
static const char *qualified_name(const char *symbol)
{
	return text_starts(symbol, "_Z") ? symbol + 2 + strspn(symbol + 2, "NKROTVIS") : NULL;
}

/* The old string is spelled "Ss", which must not be looked for inside an identifier. */
enum cxx_abi symbol_cxx_abi(const char *symbol)
{
	if (!text_starts(symbol, "_Z"))
		return CXX_ABI_NONE;
	if (strstr(symbol, "7__cxx11") || strstr(symbol, "B5cxx11"))
		return CXX_ABI_11;
	for (const char *cursor = strstr(symbol, "Ss") ? symbol : ""; *cursor;) {
		if (text_starts(cursor, "Ss"))
			return CXX_ABI_OLD;
		/* "S1_" and "T0_" refer to an earlier part, and their digit is no length. */
		if ((*cursor == 'S' || *cursor == 'T') && isdigit((unsigned char)cursor[1]))
			cursor += strcspn(cursor, "_");
		else if (!take_identifier(&cursor).length)
			cursor++;
	}
	return CXX_ABI_NONE;
}

const char *cxx_abi_name(enum cxx_abi abi)
{
	static const char *const names[] = {
		[CXX_ABI_OLD] = "pre-cxx11", [CXX_ABI_11] = "cxx11", [CXX_ABI_BOTH] = "both"};

	return names[abi];
}

bool symbol_is_torch(const char *symbol)
{
	static const char *const namespaces[] = {"2at", "3c10", "5torch", "6caffe2"};
	const char *name = qualified_name(symbol);

	if (!name)
		return text_starts(symbol, "aoti_torch_") || text_starts(symbol, "THPVariable");
	for (size_t i = 0; i < COUNT_OF(namespaces); i++)
		if (text_starts(name, namespaces[i]))
			return true;
	return false;
}

const char *symbol_readable(struct arena *arena, const char *symbol)
{
	const char *cursor = qualified_name(symbol);
	struct strings parts = {0};

	if (!cursor || !memchr(symbol, 'N', (size_t)(cursor - symbol)))
		return symbol;
	for (struct slice part; (part = take_identifier(&cursor)).length;)
		VEC_PUSH(arena, &parts, slice_dup(arena, part));
	return parts.count ? strings_join(arena, &parts, "::") : symbol;
}
