/* Dynamic symbols and their versions. */
#include <limits.h>

#include "formats/binary/elf_file.h"

/* A section whose entries have their names in another. */
struct table {
	const struct elf_file *file;
	Elf_Data *data; /* NULL when the file has no such section */
	size_t string_section;
};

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
		return table->data && table->data->d_size <= INT_MAX ? 0
								     : elf_file_damaged(file, err);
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
	/* Chains that share their entries must not multiply them. */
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

int elf_file_versions(struct arena *arena, const struct elf_file *file, struct elf_info *out,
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

static enum elf_symbol_kind kind_of(const GElf_Sym *symbol)
{
	if (symbol->st_shndx != SHN_UNDEF)
		return ELF_DEFINED;
	return GELF_ST_BIND(symbol->st_info) == STB_WEAK ? ELF_OPTIONAL : ELF_NEEDED;
}

int elf_each_symbol(const char *path,
		    void (*visit)(void *context, const char *name, enum elf_symbol_kind kind),
		    void *context, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct elf_file file;
	struct table table;
	GElf_Sym symbol;

	if (elf_file_open(scratch, path, false, &file, err) < 0 ||
	    find_table(&file, SHT_DYNSYM, &table, err) < 0)
		return -1;
	for (int i = 1; table.data && gelf_getsym(table.data, i, &symbol); i++)
		if (GELF_ST_BIND(symbol.st_info) != STB_LOCAL)
			visit(context, name_at(&table, symbol.st_name), kind_of(&symbol));
	return 0;
}
