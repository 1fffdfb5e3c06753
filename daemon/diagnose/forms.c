/* The matrix's table report_forms, whose kinds and placeholders docs/diagnose.md describes. */
#include "db/layers.h"
#include "diagnose/bug_report.h"

/* What <fact> matches when it has no expression of its own. */
#define ANY_VERSION "[0-9]+\\.[0-9][0-9.]*"

static enum trust trust_named(const char *name)
{
	return text_equal(name, "printed")  ? TRUST_PRINTED
	       : text_equal(name, "listed") ? TRUST_LISTED
	       : text_equal(name, "said")   ? TRUST_SAID
					    : TRUST_IMPLIED;
}

void forms_read(struct bug_report *report)
{
	const struct layered_rows rows =
		layers_rows(report->arena, report->matrix->layers, "report_forms");

	VEC_EACH(row, &rows)
		VEC_PUSH(report->arena, &report->forms,
			 (struct report_form){json_string(row->json, "name"),
					      json_string(row->json, "kind"),
					      json_string(row->json, "pattern"),
					      trust_named(json_string(row->json, "trust"))});
}

static const char *with_terms(const struct bug_report *report, const char *pattern)
{
	VEC_EACH(term, &report->forms)
		if (text_equal(term->kind, "term") && strstr(pattern, term->name))
			pattern = text_replace(report->arena, pattern,
					       arena_printf(report->arena, "@%s@", term->name),
					       term->pattern);
	return pattern;
}

const char *forms_joined(const struct bug_report *report, const char *kind)
{
	struct strings patterns = {0};

	VEC_EACH(form, &report->forms)
		if (text_equal(form->kind, kind))
			VEC_PUSH(report->arena, &patterns, with_terms(report, form->pattern));
	return strings_join(report->arena, &patterns, "|");
}

struct hits search_kind(const struct bug_report *report, const char *kind, size_t most)
{
	return search_report(report, forms_joined(report, kind), most);
}

/* Makes a group of each placeholder, and puts the name of its fact at that group's number. */
static const char *with_groups(struct arena *arena, const char *pattern, const char **facts)
{
	struct buffer plain = {.arena = arena};
	size_t groups = 0;
	bool in_fact = false;

	for (const char *at = pattern; *at; at++) {
		if (*at == '<' && strchr(at, '>')) {
			const size_t length = strcspn(at + 1, "=>");

			facts[++groups] = arena_strndup(arena, at + 1, length);
			at += length + 1;
			in_fact = *at == '=';
			buffer_puts(&plain, in_fact ? "(" : "(" ANY_VERSION ")");
		} else if (*at == '>' && in_fact) {
			in_fact = false;
			buffer_puts(&plain, ")");
		} else {
			groups += *at == '(' && (at == pattern || at[-1] != '\\');
			buffer_add(&plain, at, 1);
		}
	}
	return buffer_text(&plain);
}

struct hits search_form(const struct bug_report *report, const char *form, size_t most)
{
	const char *pattern = with_terms(report, form);
	const char **facts =
		NEW_ARRAY(report->arena, const char *, strlen(pattern) + PATTERN_GROUPS);
	const struct hits hits =
		search_report(report, with_groups(report->arena, pattern, facts), most);

	VEC_EACH(hit, &hits)
		hit->facts = facts;
	return hits;
}
