/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* How a helper fails the test that called it. Each test is a process of its own. */
#ifndef VERBS_REQUIRE_H
#define VERBS_REQUIRE_H

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define fail(format, ...) do {							\
	fprintf(stderr, "# %s:%d: " format "\n", __FILE__, __LINE__, ##__VA_ARGS__);	\
	_exit(1);								\
} while (0)

#define require(condition) do {							\
	if (!(condition))							\
		fail("%s is false (errno: %s)", #condition, strerror(errno));	\
} while (0)

/* For a verb that returns 0 or an errno. */
#define must(call) do {								\
	int must_err = (call);							\
										\
	if (must_err)								\
		fail("%s: %s", #call, strerror(must_err));			\
} while (0)

#endif /* VERBS_REQUIRE_H */
