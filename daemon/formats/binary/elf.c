#include "formats/binary/elf.h"

#include <fcntl.h>
#include <gelf.h>
#include <limits.h>
#include <pthread.h>
#include <sys/stat.h>

#include "base/file.h"

struct elf_file {
	const char *path;
	Elf *elf;
	GElf_Ehdr header;
	uint64_t size;
};

/* A section whose entries have their names in another. */
struct table {
	const struct elf_file *file;
	Elf_Data *data; /* NULL when the file has no such section */
	size_t string_section;
};

bool elf_is_file(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	char magic[SELFMAG];

	return fd >= 0 && pread(fd, magic, SELFMAG, 0) == SELFMAG &&
	       memcmp(magic, ELFMAG, SELFMAG) == 0;
}

static void start_libelf(void)
{
	elf_version(EV_CURRENT);
}

static void release_elf(void *elf)
{
	elf_end(elf);
}

static int damaged(const struct elf_file *file, struct error *err)
{
	return error_input(err, "'%s' is cut off or damaged", file->path);
}

static bool holds(const struct elf_file *file, uint64_t offset, uint64_t size)
{
	return offset <= file->size && size <= file->size - offset;
}

/* The file stays open as long as `scratch`. */
static int open_file(struct arena *scratch, const char *path, bool writable, struct elf_file *file,
		     struct error *err)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const int fd = open(path, (writable ? O_RDWR : O_RDONLY) | O_CLOEXEC | O_NONBLOCK);
	struct stat status;

	if (fd >= 0)
		close_with_arena(scratch, fd);
	if (fd < 0 && errno == ENOENT)
		return error_input(err, "'%s' does not exist", path);
	if (fd < 0 || fstat(fd, &status) < 0)
		return error_errno(err, "cannot open '%s'", path);
	if (!elf_is_file(path))
		return error_input(err, "'%s' is not a Linux binary (ELF)", path);
	pthread_once(&once, start_libelf);
	*file = (struct elf_file){.path = path, .size = (uint64_t)status.st_size};
	file->elf = elf_begin(fd, writable ? ELF_C_RDWR : ELF_C_READ, NULL);
	arena_defer(scratch, release_elf, file->elf);
	/* libelf takes a section table that lies beyond the end for an empty one. */
	if (!gelf_getehdr(file->elf, &file->header) ||
	    !holds(file, file->header.e_shoff,
		   (uint64_t)file->header.e_shnum * file->header.e_shentsize))
		return damaged(file, err);
	return 0;
}

static int read_sections(struct arena *arena, const struct elf_file *file, struct elf_sections *out,
			 struct error *err)
{
	size_t names;

	if (elf_getshdrstrndx(file->elf, &names) < 0)
		return damaged(file, err);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		const char *name;
		GElf_Shdr header;

		if (!gelf_getshdr(section, &header))
			return damaged(file, err);
		if (header.sh_type == SHT_NOBITS)
			continue;
		name = elf_strptr(file->elf, names, header.sh_name);
		if (!name || !holds(file, header.sh_offset, header.sh_size))
			return damaged(file, err);
		VEC_PUSH(arena, out,
			 (struct elf_section){arena_strdup(arena, name), header.sh_offset,
					      header.sh_size});
	}
	return 0;
}

static int find_table(const struct elf_file *file, GElf_Word type, struct table *table,
		      struct error *err)
{
	*table = (struct table){.file = file};
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		GElf_Shdr header;

		if (!gelf_getshdr(section, &header) || header.sh_type != type)
			continue;
		table->string_section = header.sh_link;
		table->data = elf_getdata(section, NULL);
		/* libelf takes offsets as ints. */
		return table->data && table->data->d_size <= INT_MAX ? 0 : damaged(file, err);
	}
	return 0;
}

static const char *name_at(const struct table *table, size_t offset)
{
	const char *name = elf_strptr(table->file->elf, table->string_section, offset);

	return name ? name : "";
}

/* Entries are chained by distances. Gives the next one's offset, or -1 at the end. */
static int follow(const struct table *table, int offset, GElf_Word distance)
{
	return distance && distance < table->data->d_size - (size_t)offset ? offset + (int)distance
									   : -1;
}

static void read_needs(struct arena *arena, const struct table *table,
		       struct elf_version_needs *out)
{
	/*
	 * In a damaged file chains may share entries, so no more are read than the section can
	 * hold.
	 */
	const size_t most = table->data->d_size / sizeof(GElf_Vernaux);
	GElf_Verneed library;
	GElf_Vernaux version;
	size_t seen = 0;

	for (int at = 0; at >= 0 && gelf_getverneed(table->data, at, &library);
	     at = follow(table, at, library.vn_next)) {
		const char *name = arena_strdup(arena, name_at(table, library.vn_file));

		for (int each = follow(table, at, library.vn_aux);
		     each >= 0 && seen++ < most && gelf_getvernaux(table->data, each, &version);
		     each = follow(table, each, version.vna_next))
			if (!(version.vna_flags & VER_FLG_WEAK))
				VEC_PUSH(arena, out,
					 (struct elf_version_need){
						 name,
						 arena_strdup(arena,
							      name_at(table, version.vna_name))});
	}
}

static void read_definitions(struct arena *arena, const struct table *table, struct strings *out)
{
	GElf_Verdef version;
	GElf_Verdaux name;

	for (int at = 0; at >= 0 && gelf_getverdef(table->data, at, &version);
	     at = follow(table, at, version.vd_next)) {
		const int first = follow(table, at, version.vd_aux);

		if (first >= 0 && gelf_getverdaux(table->data, first, &name))
			VEC_PUSH(arena, out, arena_strdup(arena, name_at(table, name.vda_name)));
	}
}

static int read_versions(struct arena *arena, const struct elf_file *file, struct elf_info *out,
			 struct error *err)
{
	struct table needs, definitions;

	if (find_table(file, SHT_GNU_verneed, &needs, err) < 0 ||
	    find_table(file, SHT_GNU_verdef, &definitions, err) < 0)
		return -1;
	if (needs.data)
		read_needs(arena, &needs, &out->version_needs);
	if (definitions.data)
		read_definitions(arena, &definitions, &out->versions);
	return 0;
}

/* False from the end of the dynamic section on, and in a file that has none. */
static bool dynamic_entry(const struct table *table, int index, GElf_Dyn *out)
{
	return table->data && gelf_getdyn(table->data, index, out) && out->d_tag != DT_NULL;
}

static bool is_search_path(const GElf_Dyn *entry)
{
	return entry->d_tag == DT_RPATH || entry->d_tag == DT_RUNPATH;
}

static int read_dynamic(struct arena *arena, const struct elf_file *file, struct elf_info *out,
			struct error *err)
{
	struct table table;
	GElf_Dyn entry;

	if (find_table(file, SHT_DYNAMIC, &table, err) < 0)
		return -1;
	for (int i = 0; dynamic_entry(&table, i, &entry); i++) {
		const char *text;

		if (entry.d_tag != DT_NEEDED && entry.d_tag != DT_SONAME && !is_search_path(&entry))
			continue;
		text = elf_strptr(file->elf, table.string_section, entry.d_un.d_val);
		if (!text)
			return damaged(file, err);
		if (entry.d_tag == DT_NEEDED) {
			VEC_PUSH(arena, &out->needed, arena_strdup(arena, text));
		} else if (entry.d_tag == DT_SONAME) {
			out->soname = arena_strdup(arena, text);
		} else {
			const struct strings folders = strings_split(arena, text, ":");

			strings_extend(arena, &out->search_path, &folders);
			if (entry.d_tag == DT_RUNPATH)
				out->runpath = folders;
		}
	}
	return 0;
}

static const char *machine_of(const GElf_Ehdr *header)
{
	switch (header->e_ident[EI_CLASS] == ELFCLASS64 ? header->e_machine : EM_NONE) {
	case EM_X86_64:
		return "x86_64";
	case EM_AARCH64:
		return "aarch64";
	case EM_PPC64:
		return "ppc64le";
	default:
		return "other";
	}
}

int elf_read(struct arena *arena, const char *path, struct elf_info *out, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct elf_file file;

	*out = (struct elf_info){0};
	if (open_file(scratch, path, false, &file, err) < 0 ||
	    read_sections(arena, &file, &out->sections, err) < 0)
		return -1;
	out->machine = machine_of(&file.header);
	if (read_versions(arena, &file, out, err) < 0)
		return -1;
	return read_dynamic(arena, &file, out, err);
}

/*
 * Writes the relative folders of `old` over `stored`, its place in the file, and returns where
 * they start. A linker lets a symbol's name share the end of another string, so whatever follows
 * the last slash has to stay where it is.
 */
static size_t overwrite_search_path(struct arena *scratch, const char *old, char *stored)
{
	const struct strings folders = strings_split(scratch, old, ":");
	struct strings relative = {0};
	bool keeps_last = false;

	VEC_EACH(folder, &folders) {
		keeps_last = **folder != '/';
		if (keeps_last)
			VEC_PUSH(scratch, &relative, *folder);
	}
	if (relative.count == folders.count)
		return 0;
	const struct slice kept = slice_of(strings_join(scratch, &relative, ":"));
	const size_t start = keeps_last ? strlen(old) - kept.length : 0;

	memset(stored, 0, (size_t)(path_name(old) - old));
	memcpy(stored + start, kept.data, kept.length);
	return start;
}

/* Packs the table, leaving out a search path that has no folder left. */
static int rewrite_search_paths(struct arena *scratch, const struct elf_file *file,
				const struct table *table, struct error *err)
{
	Elf_Data *strings = elf_getdata(elf_getscn(file->elf, table->string_section), NULL);
	GElf_Dyn entry, end = {.d_tag = DT_NULL};
	int count = 0, packed = 0;

	if (!strings || !strings->d_buf)
		return damaged(file, err);
	/* RPATH and RUNPATH may be the same bytes, so both are read from a copy. */
	char *stored = strings->d_buf, *old = arena_alloc(scratch, strings->d_size + 1, 1);

	memcpy(old, stored, strings->d_size);
	for (; dynamic_entry(table, count, &entry); count++) {
		if (is_search_path(&entry)) {
			const uint64_t at = entry.d_un.d_val;

			if (at >= strings->d_size)
				return damaged(file, err);
			entry.d_un.d_val += overwrite_search_path(scratch, old + at, stored + at);
			if (!stored[entry.d_un.d_val])
				continue;
		}
		gelf_update_dyn(table->data, packed++, &entry);
	}
	while (packed < count)
		gelf_update_dyn(table->data, packed++, &end);
	elf_flagdata(strings, ELF_C_SET, ELF_F_DIRTY);
	return 0;
}

int elf_drop_absolute_search_path(const char *path, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct table table;
	struct elf_info info;
	struct elf_file file;
	bool has_absolute = false;

	if (elf_read(scratch, path, &info, err) < 0)
		return -1;
	VEC_EACH(folder, &info.search_path)
		has_absolute |= **folder == '/';
	if (!has_absolute)
		return 0;
	if (open_file(scratch, path, true, &file, err) < 0 ||
	    find_table(&file, SHT_DYNAMIC, &table, err) < 0 ||
	    rewrite_search_paths(scratch, &file, &table, err) < 0)
		return -1;
	elf_flagelf(file.elf, ELF_C_SET, ELF_F_LAYOUT | ELF_F_PERMISSIVE);
	if (elf_update(file.elf, ELF_C_WRITE) < 0)
		return error_set(err, STATUS_LOCAL, CAUSE_LOCAL_FAULT, "cannot write '%s': %s",
				 path, elf_errmsg(-1));
	return 0;
}

int elf_read_symbols(struct arena *arena, const char *path, struct elf_symbols *out,
		     struct error *err)
{
	struct elf_file file;
	struct table table;
	GElf_Sym symbol;

	*out = (struct elf_symbols){0};
	if (open_file(arena, path, false, &file, err) < 0 ||
	    find_table(&file, SHT_DYNSYM, &table, err) < 0)
		return -1;
	for (int i = 1; table.data && gelf_getsym(table.data, i, &symbol); i++) {
		const int binding = GELF_ST_BIND(symbol.st_info);
		const bool is_defined = symbol.st_shndx != SHN_UNDEF;

		if (binding != STB_LOCAL)
			VEC_PUSH(arena, out,
				 (struct elf_symbol){name_at(&table, symbol.st_name), is_defined,
						     !is_defined && binding != STB_WEAK});
	}
	return 0;
}
