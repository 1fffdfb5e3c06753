/* --exclude-newer: solving as of a date, as far as the sources give dates. */
#include "formats/text/timestamp.h"
#include "plan/packages.h"

/* A toolchain is envd's own business, and the old ones may no longer run. */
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
	struct bitset *later = set_of_none(graph, package);
	const struct version *newest = NULL;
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
	for (size_t i = 0; (newest || any_later) && i < package->candidates.count; i++)
		if (!newest ||
		    version_compare_public(&package->candidates.items[i].version, newest) > 0)
			bitset_add(later, i);
	graph_rule_out(graph, package, later, CAUSE_NOT_FOUND, TOO_NEW);
}

void rule_out_later_records(struct graph *graph, const struct package *package)
{
	struct bitset *later = set_of_none(graph, package);

	for (size_t i = 0; graph->problem->request->exclude_newer && i < package->candidates.count;
	     i++) {
		if (is_too_new(graph, conda_record_seconds(package->candidates.items[i].record),
			       SOURCE_CONDA))
			bitset_add(later, i);
	}
	graph_rule_out(graph, package, later, CAUSE_NOT_FOUND, TOO_NEW);
}
