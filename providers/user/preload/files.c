// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * UCX, NCCL and others look at a device through sysfs and /dev, by fixed paths. These
 * functions of the C library lead the paths of our device to the files that the hub keeps.
 */
#include <fcntl.h>
#include <stdarg.h>
#include <sys/stat.h>

#include "../member/member.h"
#include "../sysfs.h"
#include "preload.h"

/* Returns what follows @directory in @path, or NULL if that lies elsewhere. */
static const char *path_below(const char *path, const char *directory)
{
	size_t len = strlen(directory);

	if (strncmp(path, directory, len) != 0 || (path[len] && path[len] != '/'))
		return NULL;
	return path + len;
}

/* Returns the part of @path below the class, if it is the class itself or in our device. */
static const char *part_of_ours(const char *path)
{
	const char *rest = path ? path_below(path, MRU_SYSFS_CLASS) : NULL;
	const char *name = rest ? rest + strspn(rest, "/") : NULL;

	return name && (!*name || path_below(name, MRU_DEVICE_NAME)) ? rest : NULL;
}

/* @buffer has PATH_MAX bytes. */
static const char *lead_to_hub(const char *path, char *buffer)
{
	struct mru_member *member = mru_member_get();

	if (IS_ERR(member) ||
	    snprintf(buffer, PATH_MAX, "%s%s", member->sysfs, part_of_ours(path)) >= PATH_MAX)
		return path;
	return buffer;
}

static bool is_node(const char *path, const char *node)
{
	return path && !strcmp(path, node);
}

/*
 * The path to use in place of @path. Only one of ours gets a buffer, because a signal handler
 * may have little stack.
 */
#define LED(path)								\
	(part_of_ours(path) ? lead_to_hub(path, __builtin_alloca(PATH_MAX)) :	\
	 is_node(path, MRU_UVERBS_NODE) ? "/dev/null" : (path))

#define LIST(...) __VA_ARGS__

#define LEAD(type, name, parameters, ...)				\
	REPLACE_AS(type, replaced_##name, #name, LIST parameters)	\
	{								\
		path = LED(path);					\
		return ORIGINAL(name, NULL)(__VA_ARGS__);		\
	}								\
	struct takes_the_semicolon

#define LEAD_OPEN(name, parameters, ...)				\
	REPLACE_AS(int, replaced_##name, #name, LIST parameters, ...)	\
	{								\
		mode_t mode = 0;					\
		va_list rest;						\
									\
		va_start(rest, flags);					\
		if (flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE) \
			mode = va_arg(rest, mode_t);			\
		va_end(rest);						\
		path = LED(path);					\
		return is_node(path, MRU_CM_NODE) ? mru_cm_open_channel() : \
		       ORIGINAL(name, NULL)(__VA_ARGS__, mode);		\
	}								\
	struct takes_the_semicolon

LEAD_OPEN(open, (const char *path, int flags), path, flags);
LEAD_OPEN(open64, (const char *path, int flags), path, flags);
LEAD_OPEN(openat, (int at, const char *path, int flags), at, path, flags);
LEAD_OPEN(openat64, (int at, const char *path, int flags), at, path, flags);
LEAD(int, __open_2, (const char *path, int flags), path, flags);
LEAD(int, __open64_2, (const char *path, int flags), path, flags);
LEAD(void *, fopen, (const char *path, const char *mode), path, mode);
LEAD(void *, fopen64, (const char *path, const char *mode), path, mode);
LEAD(void *, opendir, (const char *path), path);
LEAD(int, scandir, (const char *path, void *names, void *filter, void *order), path, names, filter,
	order);
LEAD(int, access, (const char *path, int mode), path, mode);
LEAD(int, faccessat, (int at, const char *path, int mode, int flags), at, path, mode, flags);
LEAD(int, stat, (const char *path, void *status), path, status);
LEAD(int, stat64, (const char *path, void *status), path, status);
LEAD(int, lstat, (const char *path, void *status), path, status);
LEAD(int, lstat64, (const char *path, void *status), path, status);
LEAD(int, fstatat, (int at, const char *path, void *status, int flags), at, path, status, flags);
LEAD(int, fstatat64, (int at, const char *path, void *status, int flags), at, path, status, flags);
LEAD(int, statx, (int at, const char *path, int flags, u32 mask, void *status), at, path, flags,
	mask, status);
LEAD(ssize_t, readlink, (const char *path, char *to, size_t size), path, to, size);
LEAD(char *, realpath, (const char *path, char *to), path, to);
LEAD(char *, __realpath_chk, (const char *path, char *to, size_t size), path, to, size);

/* librdmacm checks that what it has opened is the kernel's character device. */
static int disguise_channel(int result, int fd, struct stat *status)
{
	if (!result && mru_cm_was_just_opened(fd, &status->st_rdev))
		status->st_mode = S_IFCHR | DEFFILEMODE;
	return result;
}

REPLACE(int, fstat, int fd, struct stat *status)
{
	return disguise_channel(ORIGINAL(fstat, NULL)(fd, status), fd, status);
}

REPLACE(int, fstat64, int fd, struct stat *status)
{
	return disguise_channel(ORIGINAL(fstat64, NULL)(fd, status), fd, status);
}

/*
 * Programs built for glibc before 2.33, as conda-forge's are, call these in place of stat().
 * They go straight to the C library's stat(): TSan may have replaced ours with one that calls
 * them again.
 */
#define OLD_STAT(name, modern)								\
	REPLACE_AS(int, replaced_##name, #name, int version, const char *path, void *status) \
	{										\
		path = LED(path);							\
		return ORIGINAL(modern, NULL)(path, status);				\
	}										\
	struct takes_the_semicolon

OLD_STAT(__xstat, stat);
OLD_STAT(__xstat64, stat64);
OLD_STAT(__lxstat, lstat);
OLD_STAT(__lxstat64, lstat64);

REPLACE(int, __fxstat, int version, int fd, struct stat *status)
{
	return disguise_channel(ORIGINAL(fstat, NULL)(fd, status), fd, status);
}

REPLACE(int, __fxstat64, int version, int fd, struct stat *status)
{
	return disguise_channel(ORIGINAL(fstat64, NULL)(fd, status), fd, status);
}
