/* The files on offer under a name: at its location, on the indexes, or from the earlier lock. */
#include "base/file.h"
#include "formats/web/url.h"
#include "plan/packages/packages.h"
#include "sources/git/git_source.h"
#include "sources/locate.h"
#include "sources/source_tree.h"
#include "sources/url_variables.h"

/* A package's own metadata may not name a variable, whose value would go to its server. */
static const char *stored_location(struct arena *arena, const struct distribution *distribution)
{
	return distribution->written_location
		       ? distribution->written_location
		       : text_replace(arena, distribution->location, "${", "%24{");
}

/* Whether the earlier request gave the distribution the very same path or URL. */
static bool was_located_alike(struct graph *graph, const struct distribution *distribution)
{
	const struct request *earlier = &graph->problem->locked->request;
	const char *location =
		url_without_credentials(graph->arena, stored_location(graph->arena, distribution));
	const struct strings *lists[] = {&earlier->requirements, &earlier->constraints,
					 &earlier->sources};

	/* With a variable in the file's name, the same text may now mean another version. */
	if (location_has_variables(
		    path_name(arena_strndup(graph->arena, location, strcspn(location, "?#")))))
		return false;
	for (size_t i = 0; i < COUNT_OF(lists); i++) {
		VEC_EACH(entry, lists[i]) {
			const char *found = strstr(*entry, location);

			/* "git+URL" is another location than "URL". */
			if (found && (found == *entry || found[-1] != '+') &&
			    (!found[strlen(location)] || found[strlen(location)] == ' '))
				return true;
		}
	}
	return false;
}

static int pin_anew(struct graph *graph, const struct distribution *distribution,
		    struct artifact *out, const char **subdirectory, struct error *err)
{
	const char *stored = stored_location(graph->arena, distribution);
	struct git_source git = {.url = url_without_fragment(graph->arena, stored)};

	if (artifact_from_location(
		    graph->catalog, distribution->location,
		    strings_contain(&graph->problem->request->editables, distribution->name), out,
		    subdirectory, err) < 0 ||
	    (out->commit && git_source_parse(graph->arena, stored, &git, err) < 0))
		return -1;
	if (out->commit && distribution->era && git_source_is_moving(&git) &&
	    git_source_go_back(graph->arena, graph->catalog->http, out->url, distribution->era,
			       &out->commit, err) < 0)
		return -1;
	if (!text_equal(out->source, SOURCE_PATH))
		out->path = url_without_credentials(graph->arena, git.url);
	if (out->commit)
		artifact_note_address(graph->catalog, out);
	return 0;
}

int distribution_pin(struct graph *graph, const struct distribution *distribution,
		     struct artifact *out, const char **subdirectory, struct error *err)
{
	const struct locked_package *locked =
		graph_locked(graph, distribution->name, LOCKED_PYTHON);

	/* A file or folder of this machine is taken as it is now, for as long as it is there. */
	if (!locked || !was_located_alike(graph, distribution) ||
	    artifact_address_has_changed(graph->catalog, &locked->artifact) ||
	    (text_equal(locked->artifact.source, SOURCE_PATH) &&
	     (path_exists(locked->artifact.path) ||
	      !store_lookup(graph->arena, &graph->catalog->store, locked->artifact.sha256))))
		return pin_anew(graph, distribution, out, subdirectory, err);
	*out = locked->artifact;
	*subdirectory = locked->build ? locked->build->subdirectory : NULL;
	return 0;
}

bool offer_from_store(struct graph *graph, const struct locked_package *locked,
		      struct offers *offers)
{
	struct index_file *listed = NEW(graph->arena, struct index_file);
	struct offer offer;

	listed->filename = path_name(locked->artifact.path);
	if (!locked->artifact.sha256 ||
	    !store_lookup(graph->arena, &graph->catalog->store, locked->artifact.sha256) ||
	    !offer_from_file(graph->arena, listed, locked->name, &offer))
		return false;
	offer.artifact = locked->artifact;
	VEC_PUSH(graph->arena, offers, offer);
	return true;
}

/* A locked file that the store has stays on offer when its source is no longer named. */
static void add_locked_offer(struct graph *graph, const char *name, struct offers *offers)
{
	const struct locked_package *locked = graph_locked(graph, name, LOCKED_PYTHON);

	if (!locked || !source_is_pooled(locked->artifact.source))
		return;
	VEC_EACH(each, offers)
		if (text_equal(each->artifact.path, locked->artifact.path))
			return;
	offer_from_store(graph, locked, offers);
}

static int add_located_offer(struct graph *graph, const struct distribution *distribution,
			     struct offers *out, struct error *err)
{
	struct index_file *listed = NEW(graph->arena, struct index_file);
	struct offer offer;
	struct artifact artifact = {0};
	struct wheel_name wheel;
	const char *subdirectory;

	if (distribution_pin(graph, distribution, &artifact, &subdirectory, err) < 0 ||
	    artifact_locate(graph->catalog, &artifact, err) < 0)
		return -1;
	listed->url = artifact.url;
	listed->filename = url_file_name(graph->arena, listed->url);
	if (wheel_name_parse(graph->arena, listed->filename, &wheel, err) < 0)
		return -1;
	if (graph_distribution(graph, wheel.name) != distribution ||
	    !offer_from_file(graph->arena, listed, wheel.name, &offer))
		return error_input(err, "'%s' is not a wheel of '%s'", listed->filename,
				   distribution->name);
	offer.artifact = artifact;
	VEC_PUSH(graph->arena, out, offer);
	return 0;
}

int distribution_offers(struct graph *graph, struct distribution *distribution, struct offers *out,
			struct error *err)
{
	int is_private;

	if (distribution->location)
		return add_located_offer(graph, distribution, out, err);
	if (graph->problem->scope == SCOPE_STACK)
		return 0;
	if (python_index_offers(graph->catalog, distribution->name, out, err) < 0)
		return -1;
	/* The locked file may be the public namesake of what a private index has. */
	is_private = graph_locked(graph, distribution->name, LOCKED_PYTHON)
			     ? python_index_is_private(graph->catalog, distribution->name, err)
			     : 0;
	if (!is_private)
		add_locked_offer(graph, distribution->name, out);
	return is_private < 0 ? -1 : 0;
}
