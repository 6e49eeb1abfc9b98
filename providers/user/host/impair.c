// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* "metaroce run --impair": what a bad network would do to the packets that a device sends. */
#include "device.h"

/* A reordered packet is late by the delay once more, and at least by this. */
#define LEAST_LATENESS_NS (200 * NSEC_PER_USEC)

struct delayed {
	struct list_head link;
	struct mru_way way;
	u64 due;
	u32 flip;
	u32 len;
	u8 bytes[];
};

void mru_impair_set(struct mru_device *dev, const struct mru_impairment *impairment)
{
	for (u32 i = 0; i < sizeof(*impairment) / sizeof(u32); i++)
		WRITE_ONCE(((u32 *)&dev->impairment)[i], ((const u32 *)impairment)[i]);
	WRITE_ONCE(dev->impaired, !!memchr_inv(impairment, 0, sizeof(*impairment)));
}

static bool happens(u32 chance)
{
	return chance && (u64)get_random_u32() * MRU_CERTAIN >> 32 < chance;
}

static void delay_packet(struct mru_device *dev, const struct mru_way *way, const u8 *bytes,
			 u32 len, u64 due, u32 flip)
{
	struct delayed *packet = malloc(sizeof(*packet) + len);
	struct list_head *before;

	if (!packet)
		return;
	*packet = (struct delayed){ .way = *way, .due = due, .flip = flip, .len = len };
	memcpy(packet->bytes, bytes, len);

	spin_lock(&dev->delayed_lock);
	before = dev->delayed.prev;
	while (before != &dev->delayed && list_entry(before, struct delayed, link)->due > due)
		before = before->prev;
	list_add(&packet->link, before);
	WRITE_ONCE(dev->num_delayed, dev->num_delayed + 1);
	spin_unlock(&dev->delayed_lock);
	if (dev->role->wake_by)
		dev->role->wake_by(dev, due);
}

/* Raw Ethernet has no check of its own: it is the link that drops a damaged frame. */
static bool relies_on_the_link(struct mru_device *dev, const struct mru_way *way)
{
	return !mru_framing(dev, way)->trailer_len;
}

/* False if the caller is still to send the packet. */
bool mru_impair(struct mru_device *dev, const struct mru_way *way, const u8 *packet, u32 len)
{
	const struct mru_impairment *impairment = &dev->impairment;
	u64 delay = (u64)READ_ONCE(impairment->delay_us) * NSEC_PER_USEC;
	u32 flip = MRU_INTACT;

	if (happens(READ_ONCE(impairment->loss)))
		return true;
	if (happens(READ_ONCE(impairment->duplicate)))
		delay_packet(dev, way, packet, len, mrn_host_now() + delay, MRU_INTACT);
	if (happens(READ_ONCE(impairment->corrupt))) {
		if (relies_on_the_link(dev, way))
			return true;
		flip = get_random_u32() % (8 * len);
	}
	if (happens(READ_ONCE(impairment->reorder)))
		delay += max_t(u64, delay, LEAST_LATENESS_NS);
	if (!delay && flip == MRU_INTACT)
		return false;
	delay_packet(dev, way, packet, len, mrn_host_now() + delay, flip);
	return true;
}

/* By one thread at a time, or packets would overtake each other. */
u64 mru_impair_release(struct mru_device *dev, u64 now)
{
	struct delayed *packet;
	u64 next;

	for (;;) {
		spin_lock(&dev->delayed_lock);
		packet = list_first_entry_or_null(&dev->delayed, struct delayed, link);
		next = packet ? packet->due : MRT_NEVER;
		if (packet && next <= now) {
			list_del(&packet->link);
			WRITE_ONCE(dev->num_delayed, dev->num_delayed - 1);
		}
		spin_unlock(&dev->delayed_lock);
		if (!packet || next > now)
			return next;
		dev->outlet->transmit(dev, &packet->way, packet->bytes, packet->len, packet->flip);
		free(packet);
	}
}
