#include "support.h"

#include "build/first_error.h"

static void expect(struct arena *arena, const char *log, const char *excerpt)
{
	struct first_error scan = {.arena = arena, .source = "/b/source"};
	struct slice rest = slice_of(log), line;

	while (slice_next(&rest, '\n', &line))
		first_error_feed(&scan, line);
	assert_string_equal(first_error_text(&scan), excerpt);
}

static void the_compiler_comes_before_the_traceback(void **state)
{
	expect(*state,
	       "probe.c:1:10: fatal error: omp.h: No such file or directory\n"
	       "[1/2] g++ -Werror=format -c /b/source/src/a.cpp\n"
	       "FAILED: /b/source/build/a.o\n"
	       "/b/source/src/a.cpp:2:1: warning: unused\n"
	       "    2 | puts(\"x: error: y\");\n"
	       "/b/source/src/a.cpp:7:10: fatal error: THC/THC.h: No such file or directory\n"
	       "    7 | #include <THC/THC.h>\n"
	       "compilation terminated.\n"
	       "FAILED: /b/source/build/b.o\n"
	       "/b/source/src/b.cpp:1:1: error: another\n"
	       "Traceback (most recent call last):\n"
	       "RuntimeError: Error compiling objects for extension\n",
	       "src/a.cpp:7:10: fatal error: THC/THC.h: No such file or directory\n"
	       "    7 | #include <THC/THC.h>");
}

static void nvcc_and_the_linker_are_understood(void **state)
{
	static const char *const lines[] = {
		"k.cu(12): error: identifier \"THCState\" is undefined",
		"k.cu(3): error #20: identifier \"x\" is undefined",
		"nvcc fatal   : Unsupported gpu architecture 'compute_86'",
		"/usr/bin/ld: cannot find -lcudart: No such file or directory",
		"a.c:(.text+0x5): undefined reference to `f'",
	};

	for (size_t i = 0; i < COUNT_OF(lines); i++)
		expect(*state,
		       arena_printf(*state, "running build\n%s\ncollect2: error: ld returned 1\n",
				    lines[i]),
		       lines[i]);
}

static void the_last_exception_names_the_source_line(void **state)
{
	expect(*state,
	       "Traceback (most recent call last):\n"
	       "KeyError: 'caught'\n"
	       "\nDuring handling of the above exception, another exception occurred:\n\n"
	       "Traceback (most recent call last):\n"
	       "  File \"/b/source/setup.py\", line 9, in <module>\n"
	       "    check()\n"
	       "  File \"/prefix/torch/utils/cpp_extension.py\", line 1, in check\n"
	       "    raise RuntimeError(MESSAGE)\n"
	       "RuntimeError: \n"
	       "The detected CUDA version mismatches\n",
	       "File \"setup.py\", line 9, in <module>\nRuntimeError: \n"
	       "The detected CUDA version mismatches");
}

static void otherwise_the_last_words_count(void **state)
{
	expect(*state, "running build\nerror: invalid command 'bdist_wheel'\n",
	       "error: invalid command 'bdist_wheel'");
	expect(*state, "1\n2\n3\n\n4\n5\n6\n7\n", "3\n4\n5\n6\n7");
	expect(*state, "", "");
	expect(*state, arena_printf(*state, "%01000d", 0),
	       arena_printf(*state, "%0*d", EXCERPT_WIDTH - 1, 0));
}

static void what_the_source_advises_is_kept(void **state)
{
	expect(*state,
	       "Could not find FFTW. Please install it, or set FFTW_DIR.\n"
	       "running build\n"
	       "Traceback (most recent call last):\n"
	       "  File \"/b/source/setup.py\", line 9, in <module>\n"
	       "    raise OSError(name)  # please install it first\n"
	       "OSError: fftw3\n",
	       "File \"setup.py\", line 9, in <module>\nOSError: fftw3\n"
	       "Could not find FFTW. Please install it, or set FFTW_DIR.");
	expect(*state,
	       "Traceback (most recent call last):\nRuntimeError: 1\n2\n3\n4\n5\n6\n"
	       "To build without it, you need to set NO_MPI=1\n",
	       "RuntimeError: 1\n2\n3\n4\n5\nTo build without it, you need to set NO_MPI=1");
	expect(*state,
	       "libpq is missing. Install the headers with:\n"
	       "    zypper in libpq-devel\n"
	       "running build\n"
	       "error: no pg_config\n",
	       "error: no pg_config\nlibpq is missing. Install the headers with:\n"
	       "    zypper in libpq-devel");
	expect(*state, "try apt-get install libfoo-dev\na.c:1:1: fatal error: foo.h\n",
	       "a.c:1:1: fatal error: foo.h\ntry apt-get install libfoo-dev");
	expect(*state, "Please set CUDA_HOME\n", "Please set CUDA_HOME");
}

static void what_tools_say_in_any_build_is_no_advice(void **state)
{
	expect(*state,
	       "/p/setuptools/dist.py:7: SetuptoolsDeprecationWarning: Invalid key\n"
	       "!!\n"
	       "        Please use the underscore name instead.\n"
	       "!!\n"
	       "running install\n"
	       "Set up 3 modules\n"
	       "-- Install configuration: \"Release\"\n"
	       "a.c:2:1: warning: 'f' is deprecated: please use g\n"
	       "    2 | f(); /* make sure that it is set */\n"
	       "error: it failed\n",
	       "error: it failed");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(the_compiler_comes_before_the_traceback),
		TEST(nvcc_and_the_linker_are_understood),
		TEST(the_last_exception_names_the_source_line),
		TEST(otherwise_the_last_words_count),
		TEST(what_the_source_advises_is_kept),
		TEST(what_tools_say_in_any_build_is_no_advice),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
