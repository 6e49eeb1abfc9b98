// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Making the stack free at once a sent packet that borrows a program's pages.
 *
 * A completion can wait for such a packet to be freed (nic/loan.c). Newer kernels hand a sent
 * packet back to the CPU that allocated it, which frees it only when it next receives. They
 * exempt zero-copy packets, so ours are marked as such.
 *
 * A mark is a ubuf_info whose notification must never fire, so it keeps one reference for ever.
 * It has the stack's own operations, because a packet can outlive this module.
 */
#include "soft.h"

static struct ubuf_info_msgzc __percpu *marks;

/* A marked packet is copied if it is delivered on this host, as through a veth. */
void mrs_zerocopy_mark(struct sk_buff *skb)
{
	if (COMPAT_DEFERS_FREE)
		skb_zcopy_set(skb, &this_cpu_ptr(marks)->ubuf, NULL);
}

int mrs_zerocopy_init(void)
{
	int cpu;

	marks = alloc_percpu(struct ubuf_info_msgzc);
	if (!marks)
		return -ENOMEM;
	for_each_possible_cpu(cpu) {
		struct ubuf_info *ubuf = &per_cpu_ptr(marks, cpu)->ubuf;

		compat_ubuf_set_ops(ubuf);
		ubuf->flags = SKBFL_ZEROCOPY_FRAG | SKBFL_DONT_ORPHAN;
		refcount_set(&ubuf->refcnt, 1);
	}
	return 0;
}

/* If some queue still holds a marked packet, the marks are leaked. They are only a few bytes. */
void mrs_zerocopy_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		if (!refcount_dec_if_one(&per_cpu_ptr(marks, cpu)->ubuf.refcnt))
			return;
	free_percpu(marks);
}
