/* What one end of the daemon's socket sends before it hangs up. */
#include <fcntl.h>

#include "base/file.h"
#include "fuzz.h"
#include "service/protocol.h"

static void check_event(struct arena *arena, const cJSON *message)
{
	const struct event event = event_from_message(message);
	const char *path = as_file(arena, slice_of(""));
	AUTO_CLOSE int out = open(path, O_WRONLY | O_CLOEXEC),
		       in = open(path, O_RDONLY | O_CLOEXEC);
	struct channel sender = {.fd = out}, receiver = {.fd = in, .received.arena = arena};
	struct event again;

	REQUIRE(channel_send(&sender, event_to_message(arena, &event)) == 0);
	again = event_from_message(channel_receive(arena, &receiver));
	REQUIRE(text_equal(again.text, event.text) && text_equal(again.code, event.code));
	REQUIRE(!channel_receive(arena, &receiver));
}

static void take_event(void *context, const struct event *event)
{
	(void)context;
	REQUIRE(event->text);
}

static void relay(struct arena *arena, struct slice input)
{
	AUTO_CLOSE int fd = open(as_file(arena, input), O_RDONLY | O_CLOEXEC);
	struct channel channel = {.fd = fd, .received.arena = arena};
	struct outcome outcome;

	if (channel_relay(arena, &channel, &(struct reporter){.sink = take_event}, &outcome))
		REQUIRE(outcome.result && *json_compact(arena, outcome.result));
}

void fuzz(struct arena *arena, struct slice input, struct error *err)
{
	AUTO_CLOSE int fd = open(as_file(arena, input), O_RDONLY | O_CLOEXEC);
	struct channel channel = {.fd = fd, .received.arena = arena};

	for (const cJSON *message; (message = channel_receive(arena, &channel));) {
		const char *text = json_canonical(arena, message);
		cJSON *again;

		REQUIRE(json_parse(arena, slice_of(text), &again, err) == 0);
		json_strings(arena, message, "environment");
		check_event(arena, message);
	}
	relay(arena, input);
}
