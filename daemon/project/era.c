/* A project's date. No one kind of evidence is always there, so they are tried from the best down. */
#include <sys/stat.h>
#include <time.h>

#include "formats/timestamp.h"
#include "project/history.h"
#include "project/project.h"

enum {
	DAY = 24 * 3600,
	/* A release of torch is current for about this long. */
	TORCH_DAYS = 90,
	/* Files that are younger may have got their times from a copy or a checkout. */
	UNPACKED_DAYS = 30,
};

/* When the oldest torch came out that the project's files allow. NULL if they name no version. */
static const char *torch_date(const struct name_tables *names, const struct project *project,
			      bool *is_exact)
{
	const struct project_package *torch = map_get(&project->by_name, "torch");
	const struct claim *stated = torch ? torch->preferred : NULL;
	const char *date = NULL;

	for (size_t i = torch ? torch->binding.count : 0; i-- > 0;)
		if (text_starts(torch->binding.items[i].requirement.specifiers.text, "==") ||
		    (!stated && torch->binding.items[i].requirement.specifiers.clauses.count))
			stated = &torch->binding.items[i];
	if (!stated)
		return NULL;
	*is_exact = stated->requirement.specifiers.clauses.items[0].op == SPECIFIER_EQUAL;
	VEC_EACH(row, &names->releases) {
		const struct specifier *first = &stated->requirement.specifiers.clauses.items[0];

		if (text_equal(row->package, "torch") && (!date || strcmp(row->date, date) < 0) &&
		    (*is_exact ? first->version.text && version_text_compare(row->version, first->version.text) >= 0
			       : version_in(row->version, stated->requirement.specifiers.text)))
			date = row->date;
	}
	return date;
}

/* An sdist or a downloaded archive keeps the times of its files. */
static const char *unpacked_date(struct arena *arena, const struct project_tree *tree)
{
	const bool is_sdist = project_tree_has(tree, "PKG-INFO");
	time_t newest = 0;
	struct stat status;

	VEC_EACH(file, &tree->files)
		if ((is_sdist ? text_equal(*file, "PKG-INFO") : text_ends(*file, ".py")) &&
		    stat(*file, &status) == 0 && status.st_mtime > newest)
			newest = status.st_mtime;
	/* Reproducible archives give every file one fixed time, of 1980 or 2 February 2020. */
	if (newest < timestamp_parse("2010-01-01") || newest == timestamp_parse("2020-02-02T00:00:00Z") ||
	    newest > time(NULL) - (time_t)UNPACKED_DAYS * DAY)
		return NULL;
	return timestamp_date(arena, newest);
}

static void fall_back(struct project_era *era, const char *date, const char *origin)
{
	if (!era->date && date) {
		era->date = date;
		era->origin = origin;
	}
}

struct project_era project_era(struct arena *arena, const struct name_tables *names,
			       const struct project *project)
{
	const struct project_history history = project_history_read(arena, project->tree.root);
	const char *unpacked = history.latest ? NULL : unpacked_date(arena, &project->tree);
	struct project_era era = {.latest = history.latest ? history.latest : unpacked};
	bool is_exact = false;
	const char *torch = torch_date(names, project, &is_exact);
	const char *of_torch =
		torch ? timestamp_date(arena, timestamp_parse(torch) + (time_t)TORCH_DAYS * DAY) : NULL;

	fall_back(&era, project->manifests.lock_date, "its lock");
	fall_back(&era, history.median, "its commits");
	if (project_tree_has(&project->tree, "PKG-INFO"))
		fall_back(&era, unpacked, "its PKG-INFO");
	fall_back(&era, is_exact ? of_torch : NULL, "the torch that it names");
	fall_back(&era, project->documents.date, project->documents.date_origin);
	fall_back(&era, history.latest, "its last commit");
	fall_back(&era, unpacked, "the times of its files");
	/* A project that was brought up to date needs packages as new as the torch that it names. */
	if (era.date && torch && strcmp(era.date, torch) < 0)
		return (struct project_era){of_torch, "the torch that it names", era.latest};
	return era;
}
