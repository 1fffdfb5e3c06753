#include "formats/text/yaml_file.h"

#include "base/map.h"
#include "base/memory.h"

enum {
	MAX_NESTING = 64, /* libyaml's time grows with its square */
	MAX_VALUES = 20000,
	MAX_MEBIBYTES = 16,
};

/* What a value amounts to, with its aliases written out. */
struct extent {
	size_t values, bytes;
};

struct survey {
	struct arena *arena;
	struct extent total;
	struct map anchors; /* to the extents of their values */
	struct {
		struct extent before, *anchored;
	} open[MAX_NESTING + 1];
	size_t depth;
};

static void open_value(struct survey *survey, const yaml_char_t *anchor)
{
	struct extent *anchored = NULL;

	if (anchor) {
		anchored = NEW(survey->arena, struct extent);
		/* Until the value ends, an alias of it is inside it, and has no end. */
		anchored->values = MAX_VALUES;
		map_put(survey->arena, &survey->anchors,
			arena_strdup(survey->arena, (const char *)anchor), anchored);
	}
	survey->open[survey->depth].before = survey->total;
	survey->open[survey->depth++].anchored = anchored;
	survey->total.values++;
}

static void close_value(struct survey *survey)
{
	const struct extent before = survey->open[--survey->depth].before;
	struct extent *anchored = survey->open[survey->depth].anchored;

	if (anchored)
		*anchored = (struct extent){survey->total.values - before.values,
					    survey->total.bytes - before.bytes};
}

static void take_event(struct survey *survey, const yaml_event_t *event)
{
	const struct extent *aliased;

	switch (event->type) {
	case YAML_SCALAR_EVENT:
		open_value(survey, event->data.scalar.anchor);
		survey->total.bytes += event->data.scalar.length;
		close_value(survey);
		break;
	case YAML_SEQUENCE_START_EVENT:
		open_value(survey, event->data.sequence_start.anchor);
		break;
	case YAML_MAPPING_START_EVENT:
		open_value(survey, event->data.mapping_start.anchor);
		break;
	case YAML_SEQUENCE_END_EVENT:
	case YAML_MAPPING_END_EVENT:
		close_value(survey);
		break;
	case YAML_ALIAS_EVENT:
		aliased = map_get(&survey->anchors, (const char *)event->data.alias.anchor);
		survey->total.values += aliased ? aliased->values : 1;
		survey->total.bytes += aliased ? aliased->bytes : 0;
		break;
	default:
		break;
	}
}

static void release_parser(void *parser)
{
	yaml_parser_delete(parser);
}

static void release_document(void *document)
{
	yaml_document_delete(document);
}

static yaml_parser_t *parser_of(struct arena *arena, struct slice text)
{
	yaml_parser_t *parser = NEW(arena, yaml_parser_t);

	if (!yaml_parser_initialize(parser))
		memory_exhausted();
	arena_defer(arena, release_parser, parser);
	yaml_parser_set_input_string(parser, (const unsigned char *)text.data, text.length);
	return parser;
}

/* It ends at a syntax error, which loading then meets too. */
static int check_limits(const char *path, struct slice text, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	yaml_parser_t *parser = parser_of(scratch, text);
	struct survey survey = {.arena = scratch};
	yaml_event_t event;

	for (bool ended = false; !ended && yaml_parser_parse(parser, &event);) {
		const size_t line = event.start_mark.line + 1;

		ended = event.type == YAML_DOCUMENT_END_EVENT ||
			event.type == YAML_STREAM_END_EVENT;
		take_event(&survey, &event);
		yaml_event_delete(&event);
		if (survey.depth > MAX_NESTING)
			return error_input(err, "%s:%zu: it is nested too deeply; the limit is %d",
					   path, line, MAX_NESTING);
		if (survey.total.values > MAX_VALUES || survey.total.bytes > MAX_MEBIBYTES << 20)
			return error_input(err,
					   "%s:%zu: with its aliases written out, it is over the "
					   "limit of %d values or %d MiB",
					   path, line, MAX_VALUES, MAX_MEBIBYTES);
	}
	return 0;
}

int yaml_file_parse(struct arena *arena, const char *path, struct slice text, yaml_document_t **out,
		    struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	yaml_parser_t *parser = parser_of(scratch, text);

	if (check_limits(path, text, err) < 0)
		return -1;
	*out = NEW(arena, yaml_document_t);
	if (yaml_parser_load(parser, *out)) {
		arena_defer(arena, release_document, *out);
		return 0;
	}
	error_input(err, "%s:%zu: not valid YAML: %s", path, parser->problem_mark.line + 1,
		    parser->problem ? parser->problem : "");
	if (memchr(text.data, '\t', text.length))
		return error_advice(err, "YAML is indented with spaces, never with tabs.");
	return -1;
}
