/* --exclude-newer: solving as of a date, as far as the sources give dates. */
#include "formats/text/units.h"
#include "plan/packages/packages.h"

/* Toolchains are exempt: the user does not choose them, and old ones may no longer run. */
static int64_t cutoff_of(const struct graph *graph)
{
	return graph->problem->scope == SCOPE_TOOLCHAIN
		       ? 0
		       : timestamp_parse(graph->problem->request->exclude_newer);
}

bool is_too_new(struct graph *graph, int64_t uploaded, const char *source)
{
	const int64_t cutoff = cutoff_of(graph);

	if (cutoff && !uploaded && source_is_pooled(source))
		report_warning(graph->catalog->reporter, "undated",
			       "%s gives no dates, so --exclude-newer does not limit its files",
			       source_title(source));
	return cutoff && uploaded > cutoff;
}

void rule_out_later_releases(struct graph *graph, const struct package *package,
			     const struct offers *offers)
{
	const int64_t cutoff = cutoff_of(graph);
	const struct version *newest = NULL;
	const struct bitset *later;
	bool any_later = false;

	if (!cutoff)
		return;
	VEC_EACH(offer, offers) {
		const int64_t uploaded = timestamp_parse(offer->listed->upload_time);

		any_later |= uploaded > cutoff;
		if (uploaded && uploaded <= cutoff &&
		    (!newest || version_compare(&offer->version, newest) > 0))
			newest = &offer->version;
	}
	later = SET_WHERE(graph, package, each,
			  newest ? version_compare_public(&each->version, newest) > 0 : any_later);
	graph_rule_out(graph, package, later, CAUSE_NOT_FOUND, TOO_NEW);
}

void rule_out_later_records(struct graph *graph, const struct package *package)
{
	if (graph->problem->request->exclude_newer)
		graph_rule_out(graph, package,
			       SET_WHERE(graph, package, each,
					 is_too_new(graph, conda_record_seconds(each->record),
						    SOURCE_CONDA)),
			       CAUSE_NOT_FOUND, TOO_NEW);
}
