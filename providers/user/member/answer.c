// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * An ack that waits a moment behind the program's answer.
 *
 * When a program answers each message with one of its own, the ack of the first is sent while
 * the program waits for its CPU, and so delays the answer by a whole system call. If it follows
 * the answer instead, it leaves while the peer is already at work. The peer also finds the
 * answer while it still polls for that ack, and not later, when it may only watch its memory.
 *
 * An ack is held only after several quick answers in a row, and for at most HOLD_NS. But if the
 * program stops calling us, the device's thread may notice only at its next tick. That costs
 * much more than holding saves, so the program must then earn its credit for longer.
 */
#include "member.h"

#define HOLD_NS		(30 * NSEC_PER_USEC)
#define LATE_NS		(200 * NSEC_PER_USEC)
#define LEAST_CREDIT	4
#define MOST_CREDIT	12
#define MISS_PENALTY	3
#define LATE_PENALTY	256

/* Set while a single packet is delivered. The ack of a batch is never held: that is a stream. */
__thread bool mru_delivering_lone_packet;

static void send_held(struct mru_member *member)
{
	struct mru_held_ack *held = &member->held_ack;

	if (held->len)
		mru_send(&member->dev, &held->way, held->packet, held->len);
	WRITE_ONCE(held->len, 0);
}

static void note_miss(struct mru_held_ack *held)
{
	if (held->credit > 0)
		held->credit -= min(held->credit, MISS_PENALTY);
}

/* No ack may overtake an older one, so each first lets go of any that is held. */
bool mru_hold_ack(struct mru_device *dev, const struct mru_way *way, const u8 *packet, u32 len)
{
	struct mru_member *member = mru_member(&dev->nic);
	struct mru_held_ack *held = &member->held_ack;
	bool holds;
	u64 now;

	if (!mru_delivering_lone_packet && !READ_ONCE(held->len))
		return false;
	spin_lock(&held->lock);
	send_held(member);
	now = mrn_host_now();
	if (held->made_at)
		note_miss(held);
	WRITE_ONCE(held->made_at, now);
	holds = mru_delivering_lone_packet && held->credit >= LEAST_CREDIT &&
		len <= sizeof(held->packet);
	if (holds) {
		dev->outlet->flush(dev);
		held->way = *way;
		memcpy(held->packet, packet, len);
		WRITE_ONCE(held->len, len);
	}
	spin_unlock(&held->lock);
	if (holds)
		mru_progress_need(&member->progress, now + HOLD_NS);
	return holds;
}

static void settle_credit(struct mru_held_ack *held, u64 waited)
{
	if (held->len && waited > LATE_NS)
		held->credit = -LATE_PENALTY;
	else if (waited >= HOLD_NS)
		note_miss(held);
	else if (held->credit < MOST_CREDIT)
		held->credit++;
	WRITE_ONCE(held->made_at, 0);
}

/* The program has posted a request at @at, and it has been sent. A held ack now follows it. */
void mru_note_answer(struct mru_member *member, u64 at)
{
	struct mru_held_ack *held = &member->held_ack;

	if (!READ_ONCE(held->made_at))
		return;
	mrn_host_enter();
	spin_lock(&held->lock);
	if (held->made_at && held->made_at <= at) {
		settle_credit(held, at - held->made_at);
		send_held(member);
	}
	spin_unlock(&held->lock);
	mrn_host_leave();
}

/* Sends an ack that has waited long enough, and with MRT_NEVER any. Returns when to call again. */
u64 mru_release_ack(struct mru_member *member, u64 now)
{
	struct mru_held_ack *held = &member->held_ack;
	u64 next = MRT_NEVER;

	if (!READ_ONCE(held->len))
		return next;
	mrn_host_enter();
	spin_lock(&held->lock);
	if (held->len && now < held->made_at + HOLD_NS) {
		next = held->made_at + HOLD_NS;
	} else if (held->len) {
		settle_credit(held, mrn_host_now() - held->made_at);
		send_held(member);
	}
	spin_unlock(&held->lock);
	mrn_host_leave();
	return next;
}
