/*
 * Sets of version specifiers (PEP 440), such as ">=1.8,!=1.9.*". A parsed set lives as long as its
 * arena and never changes. A zeroed set is empty, and matches every version.
 */
#pragma once

#include "formats/python/version.h"

/* How closely text has to follow its standard. */
enum strictness {
	PARSE_STRICT, /* what a person has just written, and can correct */
	/*
	 * What was published long ago: ">=3.6.*", "!=3.0*", ">=2.7 <4", ">=1.0+cpu", "~=3", "=>2",
	 * ">=3.", ">dev", "!=~5.0", ">=1.0a1.0", ">=2011k", and versions in quotes.
	 */
	PARSE_LENIENT,
};

enum specifier_operator {
	SPECIFIER_IDENTICAL, /* === */
	SPECIFIER_EQUAL,
	SPECIFIER_NOT_EQUAL,
	SPECIFIER_COMPATIBLE, /* ~= */
	SPECIFIER_AT_MOST,
	SPECIFIER_AT_LEAST,
	SPECIFIER_BELOW,
	SPECIFIER_ABOVE,
};

struct specifier {
	enum specifier_operator op;
	bool wildcard;          /* ==1.2.* or !=1.2.* */
	const char *operand;    /* as written, without the wildcard */
	struct version version; /* zeroed after "===" if the operand is not a version */
};

struct specifiers {
	const char *text; /* as written, trimmed; "" when there are none */
	struct VEC(struct specifier) clauses;
};

int specifiers_parse(struct arena *arena, const char *text, enum strictness strictness,
		     struct specifiers *out, struct error *err);
/* What malformed text such as "=1.11" or "1.11" most likely means, spelled properly; or NULL. */
const char *specifiers_suggest(struct arena *arena, const char *text);

/* Prereleases match like any version: whether to take one is for the caller to decide. */
bool specifiers_match(const struct specifiers *set, const struct version *version);

/* The version that == or === pins without a wildcard, or NULL. */
const struct version *specifiers_pin(const struct specifiers *set);
/* The local label that the set pins, such as "cu113", or NULL. */
const char *specifiers_local(const struct specifiers *set);

/* For trusted data: version_in("11.3", ">=11.1,<12"). False if either text is malformed. */
bool version_in(const char *version, const char *specifiers);
