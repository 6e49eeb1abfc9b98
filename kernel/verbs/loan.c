// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Knowing when the network has let go of a process's memory.
 *
 * A long request lends its pages to its packets, instead of being copied. An ack
 * usually proves that the packet has left. But a request can also end while a
 * packet still waits in some queue: it is flushed, or a retransmission gets
 * through first. The program may reuse the memory as soon as it sees the
 * completion, so the completion has to wait for that packet.
 *
 * The stack has a callback for this (struct ubuf_info), but then copies every
 * packet that passes a veth, and a claimed plane has no sk_buff. So the headers
 * and trailers of a request's borrowing packets are cut from pages that nothing
 * else uses. However a packet is cloned or segmented, it holds a reference to the
 * page with its trailer, and the loan is over when only ours is left.
 */
#include <linux/mm.h>

#include "qp.h"

#define PACKET_ROOM (MRT_MAX_DATA_HEADER + MRT_MAX_PAD + MRT_CRC_LEN)

/* Lies at the start of its page. */
struct loan {
	struct list_head link;
	struct page_frag stock;
	unsigned long expires;
};

static bool is_over(const struct loan *loan)
{
	return page_ref_count(loan->stock.page) == 1 || time_is_before_jiffies(loan->expires);
}

static void forget(struct loan *loan)
{
	list_del(&loan->link);
	put_page(loan->stock.page);
}

/* Frees the oldest of @loans as far as they are over. True if none is left. */
bool mrv_loans_collect(struct list_head *loans)
{
	struct loan *loan, *next;

	list_for_each_entry_safe(loan, next, loans, link) {
		if (!is_over(loan))
			return false;
		forget(loan);
	}
	return true;
}

/* For loans whose packets are known to have arrived. */
void mrv_loans_forget(struct list_head *loans)
{
	struct loan *loan, *next;

	list_for_each_entry_safe(loan, next, loans, link)
		forget(loan);
}

static struct loan *add_loan(struct mrv_engine *engine, struct list_head *loans)
{
	struct page *page = mrv_engine_alloc_page(engine);
	struct loan *loan;

	if (!page)
		return NULL;
	loan = page_address(page);
	loan->stock = (struct page_frag){ .page = page, .offset = sizeof(*loan) };
	list_add_tail(&loan->link, loans);
	return loan;
}

/* Returns where one more packet's headers and trailer go, or NULL if it must be copied. */
struct page_frag *mrv_loans_extend(struct mrv_engine *engine, struct list_head *loans)
{
	struct loan *loan = list_empty(loans) ? NULL : list_last_entry(loans, struct loan, link);

	if (!loan || loan->stock.offset + PACKET_ROOM >= PAGE_SIZE) {
		mrv_loans_collect(loans);
		loan = add_loan(engine, loans);
		if (!loan)
			return NULL;
	}
	loan->expires = jiffies + MRV_LOAN_LIMIT;
	return &loan->stock;
}
