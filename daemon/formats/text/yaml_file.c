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

struct tally {
	struct arena *arena;
	struct extent total;
	struct map anchors; /* to the extents of their values */
	struct {
		struct extent before, *anchored;
	} open[MAX_NESTING + 1];
	size_t depth;
};

static void open_value(struct tally *tally, const yaml_char_t *anchor)
{
	struct extent *anchored = NULL;

	if (anchor) {
		anchored = NEW(tally->arena, struct extent);
		/*
		 * An alias that comes before this value ends is recursive, so it is over the limit.
		 */
		anchored->values = MAX_VALUES;
		map_put(tally->arena, &tally->anchors,
			arena_strdup(tally->arena, (const char *)anchor), anchored);
	}
	tally->open[tally->depth].before = tally->total;
	tally->open[tally->depth++].anchored = anchored;
	tally->total.values++;
}

static void close_value(struct tally *tally)
{
	const struct extent before = tally->open[--tally->depth].before;
	struct extent *anchored = tally->open[tally->depth].anchored;

	if (anchored)
		*anchored = (struct extent){tally->total.values - before.values,
					    tally->total.bytes - before.bytes};
}

static void take_event(struct tally *tally, const yaml_event_t *event)
{
	const struct extent *aliased;

	switch (event->type) {
	case YAML_SCALAR_EVENT:
		open_value(tally, event->data.scalar.anchor);
		tally->total.bytes += event->data.scalar.length;
		close_value(tally);
		break;
	case YAML_SEQUENCE_START_EVENT:
		open_value(tally, event->data.sequence_start.anchor);
		break;
	case YAML_MAPPING_START_EVENT:
		open_value(tally, event->data.mapping_start.anchor);
		break;
	case YAML_SEQUENCE_END_EVENT:
	case YAML_MAPPING_END_EVENT:
		close_value(tally);
		break;
	case YAML_ALIAS_EVENT:
		aliased = map_get(&tally->anchors, (const char *)event->data.alias.anchor);
		tally->total.values += aliased ? aliased->values : 1;
		tally->total.bytes += aliased ? aliased->bytes : 0;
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

yaml_parser_t *yaml_parser_of(struct arena *arena, struct slice text)
{
	yaml_parser_t *parser = NEW(arena, yaml_parser_t);

	if (!yaml_parser_initialize(parser))
		memory_exhausted();
	arena_defer(arena, release_parser, parser);
	yaml_parser_set_input_string(parser, (const unsigned char *)text.data, text.length);
	return parser;
}

/* It stops without failing at a syntax error, which yaml_parser_load() then reports. */
static int check_limits(const char *path, struct slice text, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	yaml_parser_t *parser = yaml_parser_of(scratch, text);
	struct tally tally = {.arena = scratch};
	yaml_event_t event;

	for (bool ended = false; !ended && yaml_parser_parse(parser, &event);) {
		const size_t line = event.start_mark.line + 1;

		ended = event.type == YAML_DOCUMENT_END_EVENT ||
			event.type == YAML_STREAM_END_EVENT;
		take_event(&tally, &event);
		yaml_event_delete(&event);
		if (tally.depth > MAX_NESTING)
			return error_input(err, "%s:%zu: it is nested too deeply; the limit is %d",
					   path, line, MAX_NESTING);
		if (tally.total.values > MAX_VALUES || tally.total.bytes > MAX_MEBIBYTES << 20)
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
	yaml_parser_t *parser = yaml_parser_of(scratch, text);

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
