// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A stream that is under way allocates nothing for each packet or request. A pool may
 * still grow when more is in flight than ever before, so a few allocations are allowed.
 */
#include <stdio.h>

#include "pair.h"

#define WARM_UP		1000
#define WATCHED		2000
#define MOST_ALLOWED	(WATCHED / 100)

static const struct flow_of_work {
	const char *name;
	u32 kinds;
	u32 len;
	u32 loss_period;
} works[] = {
	{ "short Sends", BIT(STREAM_SEND), 64 },
	{ "long Sends", BIT(STREAM_SEND), SZ_64K },
	{ "long Writes", BIT(STREAM_WRITE), SZ_64K },
	{ "long Reads", BIT(STREAM_READ), SZ_64K },
	{ "atomics", BIT(STREAM_FETCH_ADD), 8 },
	{ "long ordered Writes under loss", BIT(STREAM_WRITE), SZ_64K, 97 },
};

int main(void)
{
	int failures = 0;
	size_t i;

	printf("TAP version 13\n1..%zu\n", ARRAY_SIZE(works));
	for (i = 0; i < ARRAY_SIZE(works); i++) {
		struct stream stream;
		u64 warm, more;
		struct pair pair;
		bool ok;

		pair_loss_period = works[i].loss_period;
		pair_start(&pair);
		pair_connect(&pair);
		stream = (struct stream){
			pair.qps[0], pair.qps[1], 0, works[i].kinds, 8, works[i].len, works[i].len, 12,
		};
		stream_open(&stream);
		atomic64_set(&native_allocations, 0);
		pair_run(&stream, WARM_UP);
		warm = atomic64_read(&native_allocations);
		pair_run(&stream, WATCHED);
		more = atomic64_read(&native_allocations) - warm;
		pair_disconnect(&pair);
		stream_close(&stream);
		pair_stop(&pair);

		/* The first ones show that allocations are counted. */
		ok = warm && more <= MOST_ALLOWED;
		failures += !ok;
		printf("# %lu allocations for the first %d requests, and %lu for the next %d\n", warm,
		       WARM_UP, more, WATCHED);
		printf("%sok %zu - %s\n", ok ? "" : "not ", i + 1, works[i].name);
	}
	return !!failures;
}
