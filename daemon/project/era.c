/* A project's date. Any kind of evidence may be absent, so they are tried from the best down. */
#include <sys/stat.h>
#include <time.h>

#include "formats/text/units.h"
#include "project/project.h"

enum {
	DAY = 24 * 3600,
	/* A release of torch is current for about this long. */
	TORCH_DAYS = 90,
	/* Files that are younger may have got their times from a copy or a checkout. */
	UNPACKED_DAYS = 30,
};

/* The first and the last release date of the torches that the project's files name. */
struct torch_dates {
	const char *first;
	const char *last; /* NULL for a range, which says nothing of when its authors stopped */
};

static const struct specifiers *stated_torch(const struct project *project)
{
	const struct project_package *torch = map_get(&project->by_name, "torch");
	const struct parsed_need *stated = torch ? torch->preferred : NULL;

	for (size_t i = torch ? torch->binding.count : 0; i-- > 0;) {
		const struct specifiers *bound = &torch->binding.items[i].requirement.specifiers;

		if (text_starts(bound->text, "==") || (!stated && bound->clauses.count))
			stated = &torch->binding.items[i];
	}
	return stated ? &stated->requirement.specifiers : NULL;
}

static struct torch_dates find_torch_dates(struct arena *arena, const struct name_tables *names,
					   const struct project *project)
{
	const struct specifiers *stated = stated_torch(project);
	const char *range = stated ? version_without_label(arena, stated->text) : NULL;
	struct torch_dates dates = {0};

	VEC_EACH(row, &names->releases) {
		if (!range || !text_equal(row->package, "torch") ||
		    !version_in(row->version, range))
			continue;
		if (!dates.first || strcmp(row->date, dates.first) < 0)
			dates.first = row->date;
		if (text_starts(range, "==") && (!dates.last || strcmp(row->date, dates.last) > 0))
			dates.last = row->date;
	}
	return dates;
}

static const char *while_current(struct arena *arena, const char *released)
{
	return released ? timestamp_date(arena,
					 timestamp_parse(released) + (int64_t)TORCH_DAYS * DAY)
			: NULL;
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
	if (newest < timestamp_parse("2010-01-01") ||
	    newest == timestamp_parse("2020-02-02T00:00:00Z") ||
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
	const struct torch_dates torch = find_torch_dates(arena, names, project);

	fall_back(&era, project->manifests.lock_date, "its lock");
	fall_back(&era, history.median, "its commits");
	if (project_tree_has(&project->tree, "PKG-INFO"))
		fall_back(&era, unpacked, "its PKG-INFO");
	fall_back(&era, while_current(arena, torch.last), "the torch that it names");
	fall_back(&era, project->documents.date, project->documents.date_origin);
	fall_back(&era, history.latest, "its last commit");
	fall_back(&era, unpacked, "the times of its files");
	/* A project that was updated later needs packages as new as the torch that it names. */
	if (era.date && torch.first && strcmp(era.date, torch.first) < 0)
		return (struct project_era){while_current(arena, torch.first),
					    "the torch that it names", era.latest};
	return era;
}
