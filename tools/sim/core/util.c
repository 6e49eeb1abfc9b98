// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <stdio.h>
#include <stdlib.h>

#include "util.h"

u64 random_state;

static void *must_have(void *ptr)
{
	if (!ptr) {
		fputs("sim: out of memory\n", stderr);
		exit(1);
	}
	return ptr;
}

void *must_alloc(size_t size)
{
	return must_have(calloc(1, size ?: 1));
}

void *must_resize(void *ptr, size_t size)
{
	return must_have(realloc(ptr, size));
}
