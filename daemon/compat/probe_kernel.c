/* Reading /proc and /sys, which show the cards even when no driver is loaded. */
#include "base/file.h"
#include "compat/probe.h"

#define PCI_DEVICES "sys/bus/pci/devices"
#define DRIVER_GPUS "proc/driver/nvidia/gpus"

enum {
	FILE_MAX_BYTES = 1 << 16
};

/* Trimmed; "" if it cannot be read. */
static const char *read_small(struct arena *arena, const char *folder, const char *name)
{
	const struct slice text =
		file_read_or_empty(arena, path_join(arena, folder, name), FILE_MAX_BYTES);

	return slice_dup(arena, slice_trim(text));
}

/* The open and the proprietary module put their version at different places in the line. */
static const char *first_version(struct arena *arena, const char *text)
{
	const struct strings words = strings_split(arena, text, " \t\n");

	VEC_EACH(word, &words)
		if (strchr(*word, '.') && driver_is_valid(*word))
			return *word;
	return NULL;
}

static const char *module_version(struct arena *arena, const char *root)
{
	const char *version =
		first_version(arena, read_small(arena, root, "sys/module/nvidia/version"));

	if (version)
		return version;
	return first_version(arena, read_small(arena, root, "proc/driver/nvidia/version"));
}

static const char *pci_id(struct arena *arena, const char *device)
{
	const char *text = read_small(arena, device, "device");

	return text_starts(text, "0x") ? text_lower(arena, text + strlen("0x")) : NULL;
}

/* A card's audio and USB functions, and NVLink switches, have other classes. */
static bool is_nvidia_gpu(struct arena *arena, const char *device)
{
	return text_equal(read_small(arena, device, "vendor"), "0x10de") &&
	       text_starts(read_small(arena, device, "class"), "0x03");
}

static const char *model_name(struct arena *arena, const char *folder)
{
	const struct strings lines =
		strings_split(arena, read_small(arena, folder, "information"), "\n");

	VEC_EACH(line, &lines) {
		const char *name;

		if (!text_starts(*line, "Model:"))
			continue;
		name = slice_dup(arena, slice_trim(slice_of(*line + strlen("Model:"))));
		return *name && !text_equal(name, "Unknown") ? name : NULL;
	}
	return NULL;
}

static void add_driven_cards(struct arena *arena, const char *root, struct probe *probe)
{
	const char *folder = path_join(arena, root, DRIVER_GPUS);
	const char *devices = path_join(arena, root, PCI_DEVICES);
	const struct strings addresses = folder_names(arena, folder);

	VEC_EACH(address, &addresses) {
		const struct gpu gpu = {
			.name = model_name(arena, path_join(arena, folder, *address)),
			.pci_id = pci_id(arena, path_join(arena, devices, *address)),
		};

		if (gpu.name || gpu.pci_id)
			VEC_PUSH(arena, &probe->gpus, gpu);
	}
}

/* Such as nouveau; NULL if there is none. */
static const char *foreign_driver(struct arena *arena, const char *device)
{
	char target[256] = "";

	if (readlink(path_join(arena, device, "driver"), target, sizeof(target) - 1) < 0 ||
	    text_equal(path_name(target), "nvidia"))
		return NULL;
	return arena_strdup(arena, path_name(target));
}

static void add_cards_on_bus(struct arena *arena, const char *root, struct probe *probe)
{
	const char *devices = path_join(arena, root, PCI_DEVICES);
	const struct strings addresses = folder_names(arena, devices);

	VEC_EACH(address, &addresses) {
		const char *device = path_join(arena, devices, *address);
		const char *holder;

		if (!is_nvidia_gpu(arena, device) || !pci_id(arena, device))
			continue;
		VEC_PUSH(arena, &probe->gpus, (struct gpu){.pci_id = pci_id(arena, device)});
		holder = foreign_driver(arena, device);
		if (holder)
			probe->evidence =
				arena_printf(arena, "the card at %s is held by the driver '%s'",
					     *address, holder);
	}
}

struct probe probe_kernel(struct arena *arena, const char *root)
{
	struct probe probe = {.state = DETECTED_GPU, .driver = module_version(arena, root)};

	add_driven_cards(arena, root, &probe);
	if (!probe.gpus.count)
		add_cards_on_bus(arena, root, &probe);
	if (!probe.gpus.count)
		probe.state = DETECTED_NO_GPU;
	else if (!probe.driver || probe.evidence)
		probe.state = DETECTED_DRIVER_MISSING;
	if (probe.state == DETECTED_DRIVER_MISSING && !probe.evidence)
		probe.evidence = "the kernel module 'nvidia' is not loaded";
	return probe;
}
