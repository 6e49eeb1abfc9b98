// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <inttypes.h>
#include <stdlib.h>
#include <sys/syscall.h>

#include "in-process.h"
#include "require.h"

/* The C library would change the device's thread too. */
static void become(uid_t uid)
{
	require(!syscall(SYS_setresuid, uid, uid, 0));
}

void act_as_root(void)
{
	if (getenv("SELFTEST_USER"))
		become(0);
}

void act_as_user(void)
{
	if (getenv("SELFTEST_USER"))
		become(strtoul(getenv("SELFTEST_USER") ?: "", NULL, 10));
}

/* Of the device that this process is a member of. It goes on from earlier tests. */
uint64_t own_counter(const struct host *host, const char *name)
{
	char *text = NULL, *at, key[64];
	size_t size = 0;
	uint64_t value;
	FILE *stats;
	int home;

	host_device(host);
	home = host_enter(host);
	stats = popen("exec metaroce --json stats", "r");
	host_leave(home);
	require(stats && getline(&text, &size, stats) > 0 && !pclose(stats));

	/* The device that was last joined comes first. */
	snprintf(key, sizeof(key), "\"%s\":", name);
	at = strstr(text, key);
	if (!at || sscanf(at + strlen(key), "%" SCNu64, &value) != 1)
		fail("%s has no counter %s", host->name, name);
	free(text);
	return value;
}
