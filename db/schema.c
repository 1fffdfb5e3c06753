#include "db/schema.h"

/*
 * Every row says where it comes from, and in which layer it lies; overridden rows are not
 * stored. Lists are text with ';' between the items, and capabilities are integers such as 86.
 */
#define FACTS(name, columns)                                                                       \
	"CREATE TABLE " name " (" columns ", source TEXT, confidence TEXT, layer TEXT NOT NULL);"

/* In order. One that has been released is never edited: add the next. */
// clang-format off
static const char *const migrations[] = {
	"CREATE TABLE loaded (revision TEXT NOT NULL);"
	FACTS("gpus", "name TEXT, capability INT, pci_ids TEXT")
	FACTS("architectures", "capability INT, name TEXT, first_driver INT, last_driver INT, "
			       "tegra INT, generic_from_cuda TEXT, same_as INT")
	FACTS("drivers", "branch INT, cuda TEXT")
	FACTS("toolkits", "cuda TEXT, driver TEXT, lowest_driver TEXT, targets TEXT, "
			  "highest_gcc INT")
	FACTS("cudnn", "cudnn TEXT, cuda_major INT, lowest INT, highest INT, jit INT")
	FACTS("compilers", "torch TEXT, nvcc TEXT, highest_gcc INT")
	FACTS("torch_builds", "version TEXT, machine TEXT, origin TEXT, variant TEXT, cuda TEXT, "
			      "cubins TEXT, ptx TEXT, cudnn TEXT, pythons TEXT, glibc_min TEXT, "
			      "cxx11_abi INT")
	FACTS("torch_compile", "torch TEXT, targets TEXT, preferred_gcc INT, lowest_gcc INT, "
			       "nvcc TEXT")
	FACTS("companions", "torch TEXT, package TEXT, specifier TEXT, same_build INT")
	FACTS("bounds", "torch TEXT, package TEXT, specifier TEXT, [when] TEXT, reason TEXT")
	FACTS("defects", "torch TEXT, cuda TEXT, capability TEXT, glibc TEXT, origins TEXT, "
			 "severity TEXT, text TEXT")
	FACTS("pythons", "version TEXT")
	FACTS("conda_names", "name TEXT, distribution TEXT, role TEXT, supplies INT")
	FACTS("wheel_roles", "pattern TEXT, role TEXT")
	FACTS("toolchains", "nvcc TEXT, origin TEXT, machine TEXT, files TEXT, specs TEXT, "
			    "manifest TEXT, components TEXT, never_installed INT")
	FACTS("host_compilers", "gcc INT, machine TEXT, specs TEXT")
	FACTS("sysroots", "nvcc TEXT, machine TEXT, glibc TEXT, specs TEXT")
	"CREATE TABLE recipes (name TEXT, aliases TEXT, layer TEXT NOT NULL, document TEXT);",

	FACTS("torch_api", "symbol TEXT, kind TEXT, pattern TEXT, first TEXT, gone TEXT, port TEXT, "
			   "rewrite TEXT, advice TEXT")
	FACTS("signatures", "name TEXT, pattern TEXT, cause TEXT, suspects TEXT, needs TEXT, "
			    "weight INT, circumstance INT, meaning TEXT, advice TEXT, fix TEXT"),

	FACTS("wheel_sites", "name TEXT, url TEXT"),

	FACTS("import_names", "module TEXT, distributions TEXT, shares_files INT, is_large INT, "
			      "advice TEXT")
	FACTS("package_names", "name TEXT, kind TEXT, versions TEXT, means TEXT, "
			       "keeps_version INT, git TEXT, advice TEXT")
	FACTS("used_names", "name TEXT, package TEXT, first TEXT, gone TEXT")
	FACTS("dependency_bounds", "package TEXT, versions TEXT, dependency TEXT, specifier TEXT, "
				   "is_required INT, reason TEXT")
	FACTS("release_dates", "package TEXT, version TEXT, date TEXT"),
};
// clang-format on

enum {
	SCHEMA_VERSION = COUNT_OF(migrations)
};

static int read_version(sqlite3 *database, int *out, struct error *err)
{
	if (sql_user_version(database, out, err) < 0)
		return -1;
	if (*out < 0)
		return error_set(err, STATUS_LOCAL, CAUSE_DATABASE_DAMAGED,
				 "the schema version is %d", *out);
	if (*out <= SCHEMA_VERSION)
		return 0;
	error_set(err, STATUS_LOCAL, CAUSE_DATABASE_TOO_NEW,
		  "'%s' was written by a newer envd (schema %d, where this one knows %d)",
		  sqlite3_db_filename(database, "main"), *out, SCHEMA_VERSION);
	return error_advice(err, "Upgrade envd, or give this one its own ENVD_HOME.");
}

int schema_is_current(sqlite3 *database, struct error *err)
{
	int version;

	if (read_version(database, &version, err) < 0)
		return -1;
	return version == SCHEMA_VERSION;
}

int schema_migrate(sqlite3 *database, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	int version;

	if (read_version(database, &version, err) < 0)
		return -1;
	for (; version < SCHEMA_VERSION; version++)
		if (sql_run(database, migrations[version], err) < 0)
			return -1;
	return sql_run(database, arena_printf(scratch, "PRAGMA user_version = %d", version), err);
}
