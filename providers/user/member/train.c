// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A train: Meta-RoCE packets of one size that have arrived in a row, by one flow. The NIC takes
 * them in one call, and answers with one ack. It does for ports, and for a socket whose packets
 * come one by one, what GRO does otherwise.
 */
#include <sys/socket.h>

#include "member.h"

void mru_train_init(struct mru_train *train, struct mru_member *member)
{
	train->member = member;
	train->count = 0;
}

void mru_train_deliver(struct mru_train *train)
{
	if (!train->count)
		return;
	mru_delivering_lone_packet = train->len <= train->size;
	mru_deliver_pieces(&train->member->dev, &train->envelope, train->pieces, train->len,
			   train->size);
	mru_delivering_lone_packet = false;
	train->count = 0;
}

static bool can_follow(const struct mru_train *train, const struct mru_packets *packets)
{
	const struct mru_envelope *first = &train->envelope, *next = &packets->envelope;

	return next->src_port == first->src_port && next->dst_port == first->dst_port &&
	       next->encapsulation == first->encapsulation && next->tos == first->tos &&
	       next->ifindex == first->ifindex && ipv6_addr_equal(&next->src, &first->src) &&
	       ipv6_addr_equal(&next->dst, &first->dst) &&
	       train->count < ARRAY_SIZE(train->pieces) && !(train->len % train->size) &&
	       (packets->size == train->size || packets->len < train->size) &&
	       packets->size >= min(packets->len, train->size);
}

static void add_own(void *context, const struct mru_packets *packets)
{
	struct mru_train *train = context;
	struct mru_device *dev = &train->member->dev;

	if (unlikely(!mru_is_meta_roce(dev, &packets->envelope) || !packets->len)) {
		mru_train_deliver(train);
		mru_deliver(dev, packets);
		return;
	}
	if (!train->count || !can_follow(train, packets)) {
		mru_train_deliver(train);
		train->envelope = packets->envelope;
		train->size = packets->size;
		train->len = 0;
	}
	train->pieces[train->count++] = (struct mrt_piece){ packets->bytes, packets->len };
	train->len += packets->len;
}

static void forward_foreign(void *train, struct mru_message *notice)
{
	mru_message_send(((struct mru_train *)train)->member->notices, notice, MSG_DONTWAIT);
}

/* Takes any packets to one of the host's addresses. Those for other processes go to the hub. */
void mru_train_add(void *train, const struct mru_packets *packets)
{
	mru_sort_by_slot(packets, ((struct mru_train *)train)->member->slot, add_own,
			 forward_foreign, train);
}
