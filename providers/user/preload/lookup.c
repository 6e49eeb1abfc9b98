// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Finding symbols. Sanitizers call dlvsym() before they are ready, so this file is built
 * without them, and the way through it calls nothing that they replace.
 */
#include <stdio.h>
#include <stdlib.h>

#include "preload.h"

/* We do not link with libibverbs, because a program may bring another release of its own. */
void *mru_find_original(struct mru_original *original)
{
	void *address = dlsym(RTLD_NEXT, original->symbol);
	void *handle = !address && original->library ? dlopen(original->library, RTLD_LAZY) : NULL;

	address = handle ? dlsym(handle, original->symbol) : address;
	if (!address) {
		fprintf(stderr, "metaroce run: no library has %s\n", original->symbol);
		abort();
	}
	__atomic_store_n(&original->address, address, __ATOMIC_RELAXED);
	return address;
}

/* A first call might come in a signal handler, where dlsym() is not safe, or before a dlerror(). */
static void __attribute__((constructor)) find_c_library(void)
{
	for (struct mru_original **at = __start_mru_originals; at < __stop_mru_originals; at++)
		if (!(*at)->library)
			mru_find_original(*at);
}

static bool is_verb(const char *name)
{
	name += *name == '_';
	return name[0] == 'i' && name[1] == 'b' && name[2] == 'v' && name[3] == '_';
}

static void *find_replacement(const char *name)
{
	Dl_info self;
	void *handle;

	handle = dladdr(find_replacement, &self) ? dlopen(self.dli_fname, RTLD_LAZY) : NULL;
	name = handle ? dlsym(handle, name) : NULL;
	dlerror();
	return (void *)name;
}

/* NCCL opens libibverbs itself and asks that handle, which passes over a preloaded library. */
REPLACE(void *, dlvsym, void *handle, const char *name, const char *version)
{
	typeof(&dlvsym) original_dlvsym = ORIGINAL(dlvsym, NULL);
	void *original;

	/* This must be a tail call: the meaning of RTLD_NEXT goes by the return address. */
	if (handle == RTLD_NEXT || !is_verb(name))
		return original_dlvsym(handle, name, version);
	original = original_dlvsym(handle, name, version);
	return original ? find_replacement(name) ?: original : NULL;
}
