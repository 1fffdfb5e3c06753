#include <iconv.h>

#include "base/file.h"
#include "client.h"
#include "formats/text/encoding.h"

enum {
	REPORT_LIMIT = 16 << 20
};

/* Standard input may be a socket, which cannot be opened by its name. */
static int read_input(struct arena *arena, struct slice *out, struct error *err)
{
	struct buffer content = {.arena = arena};
	char chunk[65536];
	size_t got;

	if (isatty(STDIN_FILENO))
		fputs("Paste the report, then press Ctrl-D.\n", stderr);
	while ((got = fread(chunk, 1, sizeof(chunk), stdin))) {
		if (content.length + got > REPORT_LIMIT) {
			error_input(err, "the report is larger than the limit of %d bytes",
				    REPORT_LIMIT);
			errno = EFBIG;
			return -1;
		}
		buffer_add(&content, chunk, got);
	}
	*out = buffer_slice(&content);
	return ferror(stdin) ? error_errno(err, "cannot read the standard input") : 0;
}

/* Chinese Windows saves GBK. Any other text comes back as it was. */
static struct slice from_gbk(struct arena *arena, struct slice bytes)
{
	size_t unread = bytes.length, room = 2 * bytes.length;
	char *from = (char *)bytes.data, *text, *to;
	iconv_t converter;

	if (!utf8_invalid_line(bytes.data) || memchr(bytes.data, 0, bytes.length))
		return bytes;
	converter = iconv_open("UTF-8", "GB18030");
	if ((intptr_t)converter == -1)
		return bytes;
	to = text = arena_alloc(arena, room + 1, 1);
	iconv(converter, &from, &unread, &to, &room);
	iconv_close(converter);
	return unread ? bytes : (struct slice){text, (size_t)(to - text)};
}

/* Images and archives are full of control characters, where a log has only a few kinds. */
static bool is_binary(const char *text)
{
	size_t controls = 0, length = 0;

	for (; text[length]; length++)
		controls += (unsigned char)text[length] < ' ' &&
			    !strchr("\a\b\t\n\f\033", text[length]);
	return controls > length / 50;
}

static int read_report(const struct invocation *invocation, struct error *err)
{
	struct arena *arena = invocation->arena;
	const char *path = invocation->operands.count ? invocation->operands.items[0] : "-";
	struct slice bytes;
	const char *text;

	if ((text_equal(path, "-") ? read_input(arena, &bytes, err)
				   : file_read(arena, path, REPORT_LIMIT, &bytes, err)) < 0) {
		if (errno == EFBIG)
			error_advice(err,
				     "Keep its start and its end: the versions and the error.");
		return error_reclassify(err, STATUS_USAGE, CAUSE_BAD_INPUT);
	}
	text = text_decode(arena, from_gbk(arena, bytes));
	if (!slice_trim(slice_of(text)).length || is_binary(text)) {
		error_input(err, "the report is %s", is_binary(text) ? "not text" : "empty");
		return error_advice(err, "Give it the error's text and the output of "
					 "'python -m torch.utils.collect_env'.");
	}
	json_put(invocation->options, "report", text);
	return 0;
}

static const char *origin_of(struct arena *arena, const cJSON *fact)
{
	const int64_t line = json_integer(fact, "line");
	const char *origin = json_string_or(fact, "origin", "option");

	if (line)
		return arena_printf(arena, "line %lld", (long long)line);
	return text_equal(origin, "option") ? "an option" : arena_printf(arena, "this %s", origin);
}

static void show_possibilities(struct arena *arena, const cJSON *possibilities)
{
	cJSON *as_causes = json_new(arena);

	if (!cJSON_GetArraySize(possibilities))
		return;
	puts("\nThis is the commonest cause of that error, but the report does not show it:");
	cJSON_AddItemToObject(as_causes, "causes", cJSON_Duplicate(possibilities, true));
	print_findings(arena, as_causes);
}

static void show_diagnosis(struct arena *arena, const cJSON *result)
{
	const cJSON *facts = json_get(result, "facts"), *fact;
	struct table table = {.arena = arena, .indent = 2};

	if (!facts)
		return;
	cJSON_ArrayForEach(fact, facts)
		table_add(&table, json_string(fact, "title"), json_string(fact, "value"),
			  origin_of(arena, fact));
	puts(table.rows.count ? "Facts:" : "The report gives no versions.");
	table_print(&table);
	printf("\n%s\n", text_at(arena, result, "summary"));
	show_possibilities(arena, json_get(result, "possibilities"));
}

const struct command diagnose_command = {
	.name = "diagnose",
	.operands = "[FILE|-]",
	.summary = "Say what is wrong, from a pasted error and its versions",
	.most_operands = 1,
	.option_groups = OPTIONS_HOST | OPTIONS_PLACES,
	.lists_causes = true,
	.prepare = read_report,
	.show = show_diagnosis,
};
