#include "support.h"

#include "base/hash.h"
#include "formats/envd/build_record.h"

/* The first test of RFC 8032, section 7.1. */
static const char secret[] = "9d61b19deffd5a60ba844af492ec2cc44449c5697b326919703bac031cae7f60";
static const char public[] = "d75a980182b10ab7d54bfed3c964073a0ee172f3daa62325af021a68f707511a";
static const char signature[] = "e5564300c360ac729086e2cc806e828a84877f1eb8e5d974d873e06522490155"
				"5fb8821590a33bacc61e39701cf9b46bd25bf5f0595bbe24655141438e7a100b";

static void signatures_are_those_of_the_standard(void **state)
{
	assert_string_equal(signing_key_public(*state, secret), public);
	assert_string_equal(signature_make(*state, secret, slice_of("")), signature);
	assert_true(signature_holds(public, slice_of(""), signature));
	assert_false(signature_holds(public, slice_of("x"), signature));
	assert_false(signature_holds(public, slice_of(""), signature + 2));
	assert_false(signature_holds(NULL, slice_of(""), signature));
}

static struct build_record example(const char *filename)
{
	return (struct build_record){
		.key = "KEY", .sha256 = public, .filename = filename, .name = "a", .version = "1"};
}

static void the_key_the_hash_and_the_name_are_signed(void **state)
{
	const char *message = arena_printf(*state, "envd build 1\nKEY\n%s\na-1.whl\n", public);
	struct build_record record = example("a-1.whl"), read;
	struct error err;

	build_record_sign(*state, &record, secret);
	assert_true(signature_holds(public, slice_of(message), record.signature));
	assert_ok(build_record_parse(*state, slice_of(build_record_text(*state, &record)), &read,
				     &err),
		  &err);
	assert_true(build_record_is_signed(&read, "KEY"));
	assert_false(build_record_is_signed(&read, "OTHER"));
	read.filename = "b-1.whl";
	assert_false(build_record_is_signed(&read, "KEY"));
}

static void only_a_plain_name_of_a_wheel_is_read(void **state)
{
	static const char *const names[] = {"../a.whl", "a/b.whl",   "a\n.whl",
					    ".whl",     "sandboxed", NULL};

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		struct build_record record = example(names[i]);
		const char *text = build_record_text(*state, &record);
		struct error err;

		assert_int_equal(build_record_parse(*state, slice_of(text), &record, &err), -1);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(signatures_are_those_of_the_standard),
		TEST(the_key_the_hash_and_the_name_are_signed),
		TEST(only_a_plain_name_of_a_wheel_is_read),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
