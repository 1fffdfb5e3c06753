#include "service/endpoint.h"

#include <inttypes.h>
#include <link.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/file.h"
#include "base/memory.h"
#include "config/load.h"
#include "service/job_record.h"

#define SHARED_SOCKET "socket"

/* FNV-1a will do in a private folder, and SHA-256 would make the client load libcrypto. */
static const char *digest(struct arena *arena, struct slice data)
{
	uint64_t hash = UINT64_C(0xcbf29ce484222325);

	for (size_t i = 0; i < data.length; i++)
		hash = (hash ^ (unsigned char)data.data[i]) * UINT64_C(0x100000001b3);
	return arena_printf(arena, "%016" PRIx64, hash);
}

/* The program comes first among the loaded objects, and its notes hold its build id. */
static int add_program_notes(struct dl_phdr_info *object, size_t size, void *buffer)
{
	(void)size;
	for (const ElfW(Phdr) *segment = object->dlpi_phdr;
	     segment < object->dlpi_phdr + object->dlpi_phnum; segment++)
		if (segment->p_type == PT_NOTE)
			// NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives integers
			buffer_add(buffer, (const void *)(object->dlpi_addr + segment->p_vaddr),
				   segment->p_memsz);
	return 1;
}

const char *endpoint_identity(struct arena *arena)
{
	static const char *const namespaces[] = {"/proc/self/ns/mnt", "/proc/self/ns/net"};
	struct buffer traits = {.arena = arena};

	dl_iterate_phdr(add_program_notes, &traits);
	buffer_printf(&traits, "%u", getegid());
	/* A daemon cannot raise the limit that it started under, so each limit has its own. */
	buffer_printf(&traits, " %zu", memory_limit());
	for (size_t i = 0; i < COUNT_OF(namespaces); i++) {
		char name[64];
		const ssize_t length = readlink(namespaces[i], name, sizeof(name));

		buffer_add(&traits, name, length > 0 ? (size_t)length : 0);
	}
	return digest(arena, buffer_slice(&traits));
}

static bool claim_private_folder(const char *path)
{
	struct stat status;

	mkdir(path, S_IRWXU);
	return lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
	       (status.st_mode & (S_IRWXG | S_IRWXO)) == 0;
}

int endpoint_find(struct arena *arena, const cJSON *options, struct endpoint *out,
		  struct error *err)
{
	const char *runtime = getenv("XDG_RUNTIME_DIR");
	const char *folders[] = {runtime && *runtime == '/' ? path_join(arena, runtime, "envd")
							    : NULL,
				 arena_printf(arena, "/tmp/envd-%u", geteuid())};
	const char *name, *records;
	struct given_settings given;

	if (given_settings_parse(arena, options, &given, err) < 0 ||
	    settings_load_home(arena, &given, &out->home, err) < 0)
		return -1;
	name = digest(arena,
		      slice_of(arena_printf(arena, "%s%s", endpoint_identity(arena), out->home)));
	records = arena_printf(arena, "%s" RECORDS_SUFFIX, digest(arena, slice_of(out->home)));
	for (size_t i = 0; i < COUNT_OF(folders); i++) {
		if (!folders[i])
			continue;
		out->socket = path_join(arena, folders[i], name);
		out->shared_socket = path_join(arena, folders[i], SHARED_SOCKET);
		out->records = path_join(arena, folders[i], records);
		out->lock = path_join(arena, folders[i], "lock");
		if (strlen(out->socket) < sizeof((struct sockaddr_un){0}.sun_path) &&
		    claim_private_folder(folders[i]))
			return 0;
	}
	return error_set(err, STATUS_LOCAL, CAUSE_LOCAL_FAULT,
			 "'%s' is not a private folder of yours", folders[1]);
}

static struct sockaddr_un address_of(const char *path)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	return address;
}

bool listener_is_shared(int listener)
{
	struct sockaddr_un address = {0};
	socklen_t size = sizeof(address) - 1;

	getsockname(listener, (struct sockaddr *)&address, &size);
	return text_equal(path_name(address.sun_path), SHARED_SOCKET);
}

bool peer_is_same_user(int connection)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
	       peer.uid == geteuid();
}

int endpoint_connect(const char *path)
{
	const struct sockaddr_un address = address_of(path);
	const int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return -1;
	if (connect(fd, (const struct sockaddr *)&address, sizeof(address)) == 0 &&
	    peer_is_same_user(fd))
		return fd;
	close(fd);
	return -1;
}

int endpoint_listen(const struct endpoint *endpoint, struct error *err)
{
	const struct sockaddr_un address = address_of(endpoint->socket);
	AUTO_CLOSE const int lock = file_lock(endpoint->lock, true, err);
	AUTO_CLOSE const int rival = lock < 0 ? -1 : endpoint_connect(endpoint->socket);
	int fd;

	if (lock < 0)
		return -1;
	if (rival >= 0)
		return error_set(err, STATUS_PROBLEM, CAUSE_BUSY, "a daemon is already running");
	fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return error_errno(err, "cannot make a socket");
	unlink(endpoint->socket);
	if (bind(fd, (const struct sockaddr *)&address, sizeof(address)) == 0 &&
	    listen(fd, SOMAXCONN) == 0)
		return fd;
	error_errno(err, "cannot listen on '%s'", endpoint->socket);
	close(fd);
	return -1;
}
