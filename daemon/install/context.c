#include "install/context.h"

#include "env/transaction.h"

void context_open_sources(struct context *context, const char *machine)
{
	context->catalog = catalog_new(context->arena, &context->settings, context->matrix, machine,
				       context->reporter);
	if (context->options.upgrades.count || context->options.refresh)
		context->catalog->max_age = 0;
}

int context_configure(struct context *context, struct error *err)
{
	if (settings_load(context->arena, &context->given, context->reporter, &context->settings,
			  err) < 0)
		return -1;
	if (context->catalog)
		context_open_sources(context, context->catalog->machine);
	return 0;
}

int context_open(struct context *context, struct error *err)
{
	if (context->matrix)
		return 0;
	if (context_configure(context, err) < 0)
		return -1;
	env_recover(context_prefix(context), context->reporter);
	if (matrix_open(context->arena, context->settings.home, &context->matrix, err) < 0)
		return -1;
	host_complete(context->arena, context->matrix, &context->detection.host);
	return 0;
}

void context_use_host(struct context *context, const struct host *host)
{
	context->host = *host;
	if (!context->catalog || !text_equal(context->catalog->machine, host->machine))
		context_open_sources(context, host->machine);
}

int context_learn_nodes(struct context *context, struct error *err)
{
	struct install_options *options = &context->options;
	struct partition_query query = {.refresh = options->refresh};

	VEC_EACH(list, &options->partitions) {
		const struct strings names = strings_split(context->arena, *list, ",");

		VEC_EACH(name, &names)
			strings_add_once(context->arena, &query.partitions, *name);
	}
	if (!options->partitions.count || context->nodes.count)
		return 0;
	if (partitions_learn(context->arena, &context->settings, context->reporter, &query,
			     &context->nodes, err) < 0)
		return -1;
	VEC_EACH(kind, &context->nodes) {
		host_complete(context->arena, context->matrix, &kind->host);
		VEC_PUSH(context->arena, &options->hosts.nodes, kind->host);
	}
	return 0;
}

bool context_recalls_cpu(const struct context *context, const struct locked_set *set)
{
	const struct install_options *options = &context->options;

	return set && set->host.is_cpu_by_choice && !options->no_cpu && !options->hosts.driver &&
	       !host_options_describe(&options->hosts);
}

bool context_is_for_cluster(const struct context *context)
{
	return context->options.partitions.count || context->detection.login_node;
}

bool context_is_portable(const struct context *context)
{
	return context_is_for_cluster(context) || context->options.hosts.files.count ||
	       context->agreed;
}

int context_choose_host(struct context *context, const struct locked_set *earlier,
			struct error *err)
{
	struct detection detection = context->detection;
	struct host_options options;

	if (!detection.host.machine)
		return error_input(err, "the request does not describe this machine");
	if (context_learn_nodes(context, err) < 0)
		return -1;
	options = context->options.hosts;
	options.cpu |= context_recalls_cpu(context, earlier);
	if (options.cpu && !context->options.hosts.cpu && detection.host.gpus.count)
		report_note(context->reporter, "this environment was made with --cpu, and stays "
					       "so; --no-cpu plans for the GPU");
	if (earlier && detection.state == DETECTED_NO_GPU && !host_options_describe(&options) &&
	    !options.cpu && text_equal(earlier->host.machine, detection.host.machine)) {
		detection.login_node = false;
		detection.state = DETECTED_GPU;
		detection.host.gpus = earlier->host.gpus;
		detection.host.driver = earlier->host.driver;
		detection.host.driver_cuda = earlier->host.driver_cuda;
		if (earlier->host.glibc && detection.host.glibc &&
		    version_text_compare(earlier->host.glibc, detection.host.glibc) < 0)
			detection.host.glibc = earlier->host.glibc;
		detection.host.newest_glibc = earlier->host.newest_glibc;
		if (earlier->host.gpus.count)
			report_warning(context->reporter, "no-gpu",
				       "no GPU was found here, so the GPUs that the lock was made "
				       "for stand");
	}
	if (host_choose(context->arena, context->matrix, &detection, &options, context->reporter,
			&context->host, err) < 0) {
		if (err->cause == CAUSE_NO_GPU)
			partitions_offer(context->arena, err);
		return -1;
	}
	context_open_sources(context, context->host.machine);
	return 0;
}

const char *context_prefix(const struct context *context)
{
	return context->options.prefix ? context->options.prefix : DEFAULT_PREFIX;
}

const char *context_lock_path(const struct context *context)
{
	return context->options.lock ? context->options.lock : DEFAULT_LOCK;
}

bool options_name_packages(const struct install_options *options)
{
	return options->packages.count || options->requirement_files.count ||
	       options->editables.count;
}
