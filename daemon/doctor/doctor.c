#include "doctor/doctor.h"

#include "inspect/torch_process.h"

enum {
	EVIDENCE_LINES = 6
};

struct finding *add_finding(struct doctor *doctor, const char *code, enum finding_weight weight,
			    const char *format, ...)
{
	struct finding finding = {.code = code, .weight = (int)weight};
	va_list arguments;

	va_start(arguments, format);
	finding.message = arena_vprintf(doctor->arena, format, arguments);
	va_end(arguments);
	VEC_PUSH(doctor->arena, &doctor->findings, finding);
	return &doctor->findings.items[doctor->findings.count - 1];
}

void add_evidence(struct doctor *doctor, struct strings *evidence, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (evidence->count < EVIDENCE_LINES)
		strings_add_once(doctor->arena, evidence,
				 arena_vprintf(doctor->arena, format, arguments));
	else
		strings_add_once(doctor->arena, evidence, "and more of the same");
	va_end(arguments);
}

const char *torch_title(const struct doctor *doctor)
{
	const struct torch_build *build = &doctor->environment->torch->build;

	return arena_printf(doctor->arena, "torch %s (%s)", build->version, build->variant);
}

const char *package_title(const struct doctor *doctor, const struct scanned_package *package)
{
	if (!package->distribution)
		return package->name;
	return arena_printf(doctor->arena, "%s %s", package->name, package->distribution->version);
}

/* Extensions are opened last, as they are imported after torch. */
static void open_extensions(struct doctor *doctor)
{
	VEC_EACH(package, &doctor->scan.packages)
		VEC_EACH(each, &(*package)->binaries)
			if ((*each)->role == BINARY_EXTENSION &&
			    (*each)->binary.torch_symbols.count)
				loader_open(doctor->loader, NULL, (*each)->binary.path);
}

static void check_with_torch(struct doctor *doctor)
{
	doctor->cudnn = doctor->environment->torch->build.cudnn;
	if (doctor->loader) {
		open_extensions(doctor);
		check_shadowed_libraries(doctor);
		check_libraries(doctor);
	} else {
		report_warning(
			doctor->reporter, "unverified",
			"'%s' is a script, so the libraries that it loads were not worked out",
			doctor->environment->python);
	}
	check_torch_hardware(doctor);
	check_torch_pairing(doctor);
	check_torch_bounds(doctor);
	check_compilers(doctor);
}

int doctor_run(struct doctor *doctor, struct error *err)
{
	const struct environment *environment = doctor->environment;

	recorded_files_read(doctor->arena, environment, &doctor->records);
	doctor->loader = environment->torch ? torch_process(doctor->arena, environment) : NULL;
	if (binary_scan_run(doctor->arena, environment, &doctor->records, doctor->loader,
			    doctor->reporter, &doctor->scan, err) < 0)
		return -1;
	check_shadowed_packages(doctor);
	if (environment->torch)
		check_with_torch(doctor);
	check_extension_code(doctor);
	check_gpu_wheels(doctor);
	check_overlaps(doctor);
	return check_changed_files(doctor, err);
}
