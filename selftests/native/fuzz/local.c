// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Our own side: settings, work requests, time, and what can go wrong in a host. */
#include "steps.h"

#define MAX_EXPIRIES 24

static void change_setting(struct input *in)
{
	const struct mrt_setting *setting = &mrt_settings[take8(in) % MRT_NUM_SETTINGS];
	u8 choice = take8(in);
	u32 above = choice < 0x80 ? choice : take32(in);

	require(!mrt_config_set(&conn.cfg, setting,
				setting->min + above % (setting->max - setting->min + 1)));
}

/* Only while the connection is closed. */
void step_configure(struct input *in)
{
	static const u32 mtus[] = { 256, 256, 256, 256, 256, 1024, 4096, 8192 };
	u8 choice = take8(in);
	u32 i;

	if (choice & 1)
		mrt_config_defaults(&conn.cfg);
	host.mtu = mtus[choice >> 1 & 7];
	device.link_gbps = choice & 0x10 ? 100 : 0;
	if (choice & 0x20)
		conn.timeout = take8(in) * MS ?: MRT_NEVER;
	if (choice & 0x40)
		conn.max_rd_atomic = 1 + take8(in) % 4;
	for (i = take8(in) % 8; i; i--)
		change_setting(in);

	for (i = 0; choice & 0x80 && i < NUM_TAGS; i++) {
		u8 mode = take8(in);

		tags[i].unordered_send = mode & 1;
		tags[i].unordered_recv = mode & 2;
		tags[i].shared_recv = mode & 4;
		tags[i].rnr_retry = MRT_RNR_FOREVER - (mode >> 5);
		tags[i].rnr_backoff = (mode >> 3 & 3) * 5;
	}
}

void step_open(struct input *in)
{
	u16 msn = take_near(in, 0), csn = take_near(in, 0);

	host.no_memory = false;
	host.failing_alloc = 0;
	host_open_at(msn, csn);
}

/* An application posts nothing to a tag that has failed: its host flushes that. */
static struct mrt_tag *take_live_tag(struct input *in)
{
	struct mrt_tag *tag = mrt_tag_find(&conn, take8(in) % NUM_TAGS);

	return tag && !tag->failed ? tag : NULL;
}

void step_request(struct input *in)
{
	struct mrt_tag *tag = take_live_tag(in);
	struct mrt_msg msg = { .kind = take8(in) % (MRT_LOCAL + 1) };
	u8 choice = take8(in);
	u32 count = choice >> 5 == 7 ? 1 + take8(in) % 32 : 1;

	msg.flags = choice & (MRT_MSG_FENCE | MRT_MSG_COMPLETION_FENCE);
	msg.rkey = take_key(in);
	msg.addr = REGION + take_offset(in);
	if (msg.kind == MRT_FETCH_ADD || msg.kind == MRT_CMP_SWAP) {
		msg.len = 8;
	} else if (msg.kind != MRT_LOCAL) {
		msg.len = take_length(in);
		if (choice & MRT_MSG_IMM)
			msg.flags |= MRT_MSG_IMM;
		else if (msg.kind == MRT_SEND)
			msg.flags |= choice & MRT_MSG_INVALIDATE;
	}
	if (choice >> 4 == 0xd)
		msg.status = MRT_LOCAL_LENGTH;
	while (count-- && tag && !tag->failed)
		post_request(tag->id, &msg);
}

void step_recv(struct input *in)
{
	struct mrt_tag *tag = take_live_tag(in);
	u32 capacity = take_length(in);
	u8 choice = take8(in);

	if (!tag)
		return;
	if (choice & 1)
		post_recv(tag->id, capacity)->fence = choice & 2;
	else
		post_recvs(tag->id, 1 + (choice >> 1) % 8);
	transmit();
}

/* Up to a minute passes. The timer fires on time, or late as on a stalled host. */
void step_wait(struct input *in)
{
	u8 choice = take8(in);
	u64 end = host.now + (US << (choice & 31) % 27);
	u32 i;

	if (choice & 0x80)
		host.now = end;
	for (i = 0; i < MAX_EXPIRIES && conn.deadline <= end; i++)
		advance(conn.deadline > host.now ? conn.deadline - host.now : 0);
	if (i < MAX_EXPIRIES)
		host.now = end;
}

static void reconnect(struct input *in)
{
	u32 i;

	host_destroy();
	peer_reset();
	mirror_reset();
	for (i = 0; i < NUM_TAGS; i++)
		mrt_tag_add(&conn, &tags[i], i);
	/* The peer is early. */
	step_data(in);
	step_open(in);
}

void step_mishap(struct input *in)
{
	u8 choice = take8(in), detail = take8(in);
	struct mrt_tag *tag = mrt_tag_find(&conn, detail % NUM_TAGS);

	switch (choice % 10) {
	case 0:
	case 1:
		host.link_busy = !host.link_busy;
		break;
	case 2:
		host.no_memory = !host.no_memory;
		break;
	case 3:
		host.failing_alloc = host.allocs + 1 + detail % 8;
		break;
	case 4:
		host.memory_fault = detail & 1 ? MRT_LOCAL_PROTECTION : MRT_OK;
		break;
	case 5:
		host.invalidate_fault = detail & 1 ? MRT_REMOTE_ACCESS : MRT_OK;
		break;
	case 6:
		host.unreadable_len = take_length(in);
		break;
	case 7:
		if (tag)
			mrt_tag_abort(tag, host.now);
		break;
	case 8:
		if (tag)
			mrt_tag_remove(tag, host.now);
		break;
	default:
		reconnect(in);
	}
	transmit();
}
