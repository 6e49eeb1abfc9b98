// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include "mappings.h"
#include "require.h"

size_t list_mappings(struct mapping *list)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	size_t count = 0;
	char line[512];

	require(maps);
	while (fgets(line, sizeof(line), maps)) {
		char *start, *end;

		if (!strstr(line, "/uverbs"))
			continue;
		require(count < MAX_MAPPINGS);
		require(sscanf(line, "%p-%p", &start, &end) == 2);
		list[count++] = (struct mapping){ start, end - start };
	}
	fclose(maps);
	return count;
}
