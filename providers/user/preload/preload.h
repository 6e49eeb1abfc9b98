/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Taking the place of other libraries' functions. These are all that the library exports. */
#ifndef MRU_PRELOAD_H
#define MRU_PRELOAD_H

#include <dlfcn.h>
#include <stdbool.h>
#include <sys/types.h>

/*
 * Starts the definition of the symbol @name. In C it has another name, so that it does not
 * matter whether the system's headers declare it, or make a macro of it.
 */
#define REPLACE(type, name, ...) REPLACE_AS(type, replaced_##name, #name, __VA_ARGS__)
#define REPLACE_AS(type, function, symbol, ...)						\
	__attribute__((visibility("default"))) type function(__VA_ARGS__) __asm__(symbol);	\
	type function(__VA_ARGS__)

/* The function that @name replaces, from @library if that is not in the global scope. */
#define ORIGINAL(name, library) ORIGINAL_OF(replaced_##name, #name, library)
#define ORIGINAL_OF(function, symbol, library) ({					\
	static struct mru_original original = { symbol, library };			\
	static struct mru_original *listed						\
		__attribute__((used, section("mru_originals"))) = &original;		\
											\
	(typeof(&(function)))(__atomic_load_n(&original.address, __ATOMIC_RELAXED) ?:	\
			      mru_find_original(&original));				\
})

struct mru_original {
	const char *symbol;
	const char *library;	/* NULL for the C library */
	void *address;
};

/* The linker's bounds of the list of them all. */
extern __attribute__((visibility("hidden"))) struct mru_original *__start_mru_originals[];
extern __attribute__((visibility("hidden"))) struct mru_original *__stop_mru_originals[];

/* lookup.c */
void *mru_find_original(struct mru_original *original);

/* netlink.c: while this is set, the thread's new sockets are the kernel's own. */
extern __thread bool mru_netlink_is_plain;

/* rdmacm.c */
int mru_cm_open_channel(void);
bool mru_cm_was_just_opened(int fd, dev_t *device);

#endif /* MRU_PRELOAD_H */
