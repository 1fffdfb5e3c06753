/* A TOML document, which must read the same when it is written again. */
#include "formats/text/toml.h"
#include "fuzz.h"

static void write_string(struct buffer *out, const char *text)
{
	buffer_puts(out, "\"");
	for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
		const bool is_nul = *c == 0xC0;

		c += is_nul;
		if (is_nul || *c < ' ' || strchr("\"\\\x7f", *c))
			buffer_printf(out, "\\u%04x", is_nul ? 0 : *c);
		else
			buffer_add(out, c, 1);
	}
	buffer_puts(out, "\"");
}

static void write_value(struct buffer *out, const cJSON *value);

static void write_members(struct buffer *out, const cJSON *parent, const char *separator)
{
	for (const cJSON *member = parent->child; member; member = member->next) {
		if (member->string) {
			write_string(out, member->string);
			buffer_puts(out, "=");
		}
		write_value(out, member);
		buffer_puts(out, member->next ? separator : "");
	}
}

static void write_value(struct buffer *out, const cJSON *value)
{
	if (cJSON_IsObject(value) || cJSON_IsArray(value)) {
		buffer_puts(out, cJSON_IsObject(value) ? "{" : "[");
		write_members(out, value, ",");
		buffer_puts(out, cJSON_IsObject(value) ? "}" : "]");
	} else if (cJSON_IsString(value)) {
		write_string(out, value->valuestring);
	} else if (cJSON_IsBool(value)) {
		buffer_puts(out, cJSON_IsTrue(value) ? "true" : "false");
	} else {
		buffer_puts(out, value->valuestring);
	}
}

void fuzz(struct arena *arena, struct slice input, struct error *err)
{
	struct buffer first = {.arena = arena}, second = {.arena = arena};
	cJSON *document;

	if (!accepted(toml_parse(arena, input, &document, err), err))
		return;
	write_members(&first, document, "\n");
	REQUIRE(toml_parse(arena, buffer_slice(&first), &document, err) == 0);
	write_members(&second, document, "\n");
	REQUIRE(text_equal(buffer_text(&first), buffer_text(&second)));
}
