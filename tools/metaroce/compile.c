// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Compiling an algorithm's source: to BPF for the kernel, or to a library for "run". */
#include <spawn.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include <zlib.h>

#include "metaroce.h"

/* A compiler would take a name that starts with a dash for an option. */
static void find_source(const char *source, char path[PATH_MAX], int failure)
{
	struct stat about;

	if (!realpath(source, path) || stat(path, &about))
		err(failure, "%s", source);
	if (!S_ISREG(about.st_mode))
		errx(failure, "%s is not a file", source);
}

/* The compiler speaks to the user itself. Its standard output goes to @output. */
static bool run_compiler(char *const argv[], int output, const char *source)
{
	posix_spawn_file_actions_t actions;
	int status, error;
	pid_t pid;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	error = posix_spawnp(&pid, argv[0], &actions, NULL, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	if (error)
		warnx("cannot run %s, which must compile %s: %s", argv[0], source, strerror(error));
	else if (waitpid(pid, &status, 0) < 0 || status)
		warnx("%s has refused %s", argv[0], source);
	else
		return true;
	return false;
}

/* Returns a descriptor of the object file, or ends the program. */
int compile_to_bpf(const char *source)
{
	char path[PATH_MAX], headers[PATH_MAX];
	/* With -g the verifier quotes the source, and libbpf has the types that it needs. */
	char *const argv[] = {
		"clang", "--target=bpf", "-O2", "-g", "-Wall", "-fno-strict-aliasing", "-fwrapv",
		"-ffreestanding", "-nostdlibinc", "-idirafter", headers, "-c", "-o", "-", "-xc", path,
		NULL,
	};
	int object = memfd_create("algorithm", MFD_CLOEXEC);

	if (object < 0)
		err(EXIT_FAILURE, "memfd_create");
	find_source(source, path, EXIT_FAILURE);
	find_installed("include", headers, EXIT_FAILURE);
	if (!run_compiler(argv, object, source))
		exit(EXIT_FAILURE);
	return object;
}

/* Programs will run what is in it, so nobody else may be able to write there. */
static void make_own_directory(char directory[PATH_MAX], int failure)
{
	const char *parent = getenv("TMPDIR");
	char name[PATH_MAX];
	struct stat about;

	snprintf(name, sizeof(name), "%s/metaroce-algorithms-%u",
		 parent && *parent ? parent : P_tmpdir, geteuid());
	if ((mkdir(name, 0755) && errno != EEXIST) || lstat(name, &about) ||
	    !realpath(name, directory))
		err(failure, "%s", name);
	if (!S_ISDIR(about.st_mode) || about.st_uid != geteuid() || about.st_mode & 0022)
		errx(failure, "%s is not a directory of yours alone; set TMPDIR", name);
}

static unsigned long checksum_of(const char *path, int failure)
{
	FILE *file = fopen(path, "re");
	unsigned char bytes[4096];
	unsigned long sum = 0;
	size_t len;

	if (!file)
		err(failure, "%s", path);
	while ((len = fread(bytes, 1, sizeof(bytes), file)))
		sum = crc32(sum, bytes, len);
	fclose(file);
	return sum;
}

/*
 * Returns the library's path, for free(), or ends the program with @failure.
 *
 * Any descendant of the program may open the device, at any time, so the file stays.
 * It is named after its contents, so that running the same source again adds none.
 */
char *compile_to_library(const char *source, int failure)
{
	char path[PATH_MAX], headers[PATH_MAX], directory[PATH_MAX], draft[PATH_MAX + 32];
	char *const argv[] = {
		"cc", "-O2", "-g", "-Wall", "-fno-strict-aliasing", "-fwrapv", "-fPIC", "-shared",
		"-Wl,-z,defs", "-I", headers, "-o", draft, "-xc", path, NULL,
	};
	char *library;
	int fd;

	find_source(source, path, failure);
	find_installed("include", headers, failure);
	make_own_directory(directory, failure);
	snprintf(draft, sizeof(draft), "%s/draft-XXXXXX", directory);
	/* A program that gives up root must still be able to read it. */
	fd = mkstemp(draft);
	if (fd < 0 || fchmod(fd, 0644) || close(fd))
		err(failure, "%s", directory);
	if (!run_compiler(argv, STDERR_FILENO, source)) {
		unlink(draft);
		exit(failure);
	}
	if (asprintf(&library, "%s/%08lx.so", directory, checksum_of(draft, failure)) < 0 ||
	    rename(draft, library))
		err(failure, "%s", directory);
	return library;
}
