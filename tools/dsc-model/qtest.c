// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * MSI-X messages, written through QEMU's qtest socket: the proxy device's own
 * interrupt needs KVM. QEMU answers each line with one.
 */
#include <inttypes.h>
#include <unistd.h>

#include "model.h"

static int qtest = -1;
static unsigned int unanswered;

void qtest_attach(int fd)
{
	qtest = fd;
}

/* A failure means that QEMU has gone, which the next read shows. */
void qtest_write(u64 address, u32 value)
{
	if (dprintf(qtest, "writel %#" PRIx64 " %#x\n", address, value) > 0)
		unanswered++;
}

bool qtest_collect(void)
{
	char answers[1024];
	ssize_t len = read(qtest, answers, sizeof(answers));

	for (ssize_t i = 0; i < len; i++)
		unanswered -= answers[i] == '\n';
	return len > 0;
}

void qtest_flush(void)
{
	while (unanswered && qtest_collect())
		;
}
