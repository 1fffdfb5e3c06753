#include "store/libarchive.h"

#include <archive_entry.h>
#include <fcntl.h>

#include "base/file.h"
#include "base/memory.h"

static void release(void *archive)
{
	archive_free(archive);
}

struct archive *libarchive_adopt(struct arena *arena, struct archive *archive)
{
	if (!archive)
		memory_exhausted();
	arena_defer(arena, release, archive);
	return archive;
}

int packer_failed(const struct packer *packer, struct error *err)
{
	errno = archive_errno(packer->archive);
	return error_errno(err, "cannot write '%s'", packer->path);
}

static bool start_member(const struct packer *packer, const char *name, bool executable,
			 int64_t size)
{
	struct archive_entry *entry = archive_entry_new();
	int result;

	archive_entry_set_pathname(entry, name);
	archive_entry_set_mode(entry, AE_IFREG | (executable ? 0755 : 0644));
	archive_entry_set_size(entry, size);
	result = archive_write_header(packer->archive, entry);
	archive_entry_free(entry);
	return result >= ARCHIVE_WARN;
}

int packer_add_text(const struct packer *packer, const char *name, struct slice text,
		    struct error *err)
{
	if (!start_member(packer, name, false, (int64_t)text.length) ||
	    archive_write_data(packer->archive, text.data, text.length) < 0)
		return packer_failed(packer, err);
	return 0;
}

int packer_add_file(const struct packer *packer, const char *name, const char *path,
		    struct sha256 *hash, struct error *err)
{
	AUTO_CLOSE const int fd = open(path, O_RDONLY | O_CLOEXEC);
	char chunk[65536];
	struct stat status;
	ssize_t got;

	if (fd < 0 || fstat(fd, &status) < 0)
		return error_errno(err, "cannot open '%s'", path);
	if (!start_member(packer, name, packer->keeps_executables && (status.st_mode & S_IXUSR),
			  status.st_size))
		return packer_failed(packer, err);
	while ((got = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof(chunk)))) > 0) {
		if (hash)
			sha256_add(hash, chunk, (size_t)got);
		if (archive_write_data(packer->archive, chunk, (size_t)got) != got)
			return packer_failed(packer, err);
		if (cancel_check(err) < 0)
			return -1;
	}
	return got < 0 ? error_errno(err, "cannot read '%s'", path) : 0;
}
