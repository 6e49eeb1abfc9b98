// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * replay [NANOSECONDS]
 *
 * Give the events that sources/recorder.c has recorded in the kernel to the native
 * build of the example. It keeps its own state throughout, and must leave the same
 * windows, controls, state and counters after each. The argument lengthens every
 * round trip, to show that a difference would be found.
 */
#include <err.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <bpf/bpf.h>

#include "../sources/record.h"

extern const struct metaroce_cc_ops metaroce_cc_algorithm;

static struct record record;

/* A program's variables are the one element of a map. */
static void read_record(void)
{
	__u32 id = 0, key = 0;

	while (!bpf_map_get_next_id(id, &id)) {
		struct bpf_map_info info = {};
		int map = bpf_map_get_fd_by_id(id);
		__u32 len = sizeof(info);

		if (map < 0)
			continue;
		if (!bpf_obj_get_info_by_fd(map, &info, &len) && info.value_size == sizeof(record) &&
		    !bpf_map_lookup_elem(map, &key, &record))
			return;
		close(map);
	}
	errx(EXIT_FAILURE, "the recorder is not loaded");
}

#define FUNCTION_OF(name) metaroce_cc_algorithm.name,
#define TEXT_OF(name) #name,

int main(int argc, char **argv)
{
	void (*const hooks[])(struct metaroce_cc *cc) = { HOOKS(FUNCTION_OF) };
	static const char *const names[] = { HOOKS(TEXT_OF) };
	__u32 delay = argc > 1 ? strtoul(argv[1], NULL, 10) : 0;
	unsigned int calls[NUM_HOOKS] = {}, changes = 0;
	struct metaroce_cc native = {}, bpf = {};

	read_record();
	for (unsigned int i = 0; i < record.count; i++) {
		const struct call *call = &record.calls[i];

		memcpy(&native, call->before, offsetof(struct metaroce_cc, state));
		native.event.rtt += delay;
		hooks[call->hook](&native);
		native.event.rtt -= delay;

		memcpy(&bpf, call->after, sizeof(call->after));
		if (memcmp(&native, &bpf, sizeof(bpf)) != 0)
			errx(EXIT_FAILURE, "they differ after call %u, to %s: the windows are %u and %u",
			     i, names[call->hook], native.out.qwnd, bpf.out.qwnd);
		calls[call->hook]++;
		changes += native.out.qwnd != native.in.qwnd;
	}
	for (unsigned int i = 0; i < NUM_HOOKS; i++)
		printf("%s %u\n", names[i], calls[i]);
	printf("changes of the window %u\n", changes);
	return EXIT_SUCCESS;
}
