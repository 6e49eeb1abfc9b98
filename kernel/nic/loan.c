// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Knowing when the network has let go of a process's memory.
 *
 * A long request lends its memory to its packets, instead of being copied. An ack
 * usually proves that the packet has left. But a request can also end while a
 * packet still waits in some queue: it is flushed, or a retransmission gets
 * through first. The program may reuse the memory as soon as it sees the
 * completion, so the completion has to wait for that packet.
 *
 * Linux has a callback for this (struct ubuf_info), but then copies every packet
 * that passes a veth, and a card's own queues have none. So the headers and trailers
 * of a request's borrowing packets are cut from buffers that nothing else uses. However
 * a packet is cloned or segmented, it holds a reference to the buffer with its trailer,
 * and the loan is over when only ours is left.
 */
#include "engine.h"

#define ROOM (MRN_BUFFER_SIZE - sizeof(struct mrn_loan))

/* Frees the oldest of @loans as far as they are over. True if none is left. */
bool mrn_loans_collect(struct mrn_engine *engine, struct list_head *loans)
{
	struct mrn_loan *loan, *next;

	list_for_each_entry_safe(loan, next, loans, link) {
		bool shared = mrn_host_buffer_is_shared(loan);

		if (shared && mrn_host_now() < loan->expires)
			return false;
		list_del(&loan->link);
		if (engine && !shared)
			mrn_pool_put_loan(engine, loan);
		else
			mrn_host_buffer_put(loan);
	}
	return true;
}

/* Pools @loans without waiting, for a request whose packets are all known to have arrived. */
void mrn_loans_forget(struct mrn_engine *engine, struct list_head *loans)
{
	struct mrn_loan *loan, *next;

	list_for_each_entry_safe(loan, next, loans, link)
		mrn_pool_put_loan(engine, loan);
	INIT_LIST_HEAD(loans);
}

/*
 * Returns a loan that has @len bytes of room left, or NULL if the packet must be copied.
 * The caller takes a reference before it extends @loans again.
 */
struct mrn_loan *mrn_loans_extend(struct mrn_engine *engine, struct list_head *loans, u32 len)
{
	struct mrn_loan *loan = NULL;

	if (!list_empty(loans))
		loan = list_last_entry(loans, struct mrn_loan, link);
	if (!loan || loan->used + len > ROOM) {
		mrn_loans_collect(engine, loans);
		loan = mrn_pool_get_loan(engine);
		if (!loan)
			return NULL;
		loan->used = 0;
		list_add_tail(&loan->link, loans);
	}
	loan->expires = engine->now + (u64)MRN_LOAN_LIMIT_MS * NSEC_PER_MSEC;
	return loan;
}
