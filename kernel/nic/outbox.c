// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Sending without the engine's lock.
 *
 * Under the lock, packets only go into the CPU's outbox, and of a long payload only its
 * key and address. The engine then pauses, while the burst is gathered, gets its mCRCs
 * and goes down the host's stack. Other CPUs may do the same meanwhile for other flows;
 * this flow has no second sender, and so stays in order.
 *
 * Any CPU may ack any flow, and an ack must not overtake an older one (section 4.2.3).
 * So whoever has made some takes engine->ack_lock before dropping the engine's lock,
 * and holds it until they have left.
 *
 * A request that ends during the pause recalls its packets. That waits while they are
 * being gathered, so no byte is copied after its completion. Bytes that are only
 * borrowed hold the completion up instead: see loan.c.
 */
#include "conn.h"
#include "frame.h"
#include "scratch.h"

/* Deferred packets whose payloads follow each other under one key, as their frames fill. */
struct run {
	struct mrn_outgoing *out;
	u32 left;		/* of its payload; 0 before its frame is begun */
};

static void begin_frame(struct mrn_outgoing *out)
{
	struct mrn_frame *frame = &out->frame;
	u32 before = frame->framing->header_len;
	u8 *head = out->room ? out->room + before : mrn_frame_begin(frame, out->head_len);

	if (likely(head))
		memcpy(head, out->head, out->head_len);
	if (out->room) {
		frame->header = out->room;
		mrn_host_frame_share(frame, out->room, before + out->head_len);
	}
}

static void end_frame(struct mrn_outgoing *out)
{
	struct mrn_frame *frame = &out->frame;
	u32 pad = -out->len & 3;
	bool built;

	if (out->room) {
		u8 *tail = out->room + frame->framing->header_len + out->head_len;

		mrn_host_frame_share(frame, tail, pad + frame->framing->trailer_len);
		built = mrn_frame_close(frame, tail, pad);
	} else {
		built = mrn_frame_end(frame, pad);
	}
	out->state = built ? MRN_OUT_BUILT : MRN_OUT_DROPPED;
}

static void fill_frames(struct run *run, const u8 *memory, u32 len, bool pinned)
{
	u32 n;

	for (; len; len -= n, memory += n) {
		struct mrn_outgoing *out = run->out;

		if (!run->left) {
			begin_frame(out);
			run->left = out->len;
		}
		n = min(len, run->left);
		if (pinned && out->room) {
			out->frame.borrowed = true;
			mrn_host_frame_lend(&out->frame, memory, n);
		} else {
			mrn_host_frame_copy(&out->frame, memory, n);
		}
		run->left -= n;
		if (!run->left)
			end_frame(run->out++);
	}
}

static void fill_by_copy(void *run, void *memory, u32 len)
{
	fill_frames(run, memory, len, false);
}

static void fill_by_loan(void *run, void *memory, u32 len)
{
	fill_frames(run, memory, len, true);
}

static bool continues_run(const struct mrn_outgoing *out, const struct mrn_outgoing *before)
{
	return out->state == MRN_OUT_DEFERRED && out->qp == before->qp && out->req == before->req &&
	       out->key == before->key && out->addr == before->addr + before->len;
}

/* Builds the frames of the run that starts at @first, and returns the entry after it. */
static struct mrn_outgoing *gather_run(struct mrn_outgoing *first, struct mrn_outgoing *end)
{
	struct run run = { first };
	const struct mrn_access access = {
		first->qp->id, first->qp->pd, first->req ? 0 : MRN_ACCESS_REMOTE_READ,
		fill_by_copy, &run, fill_by_loan,
	};
	struct mrn_outgoing *out;
	u32 len = first->len;

	for (out = first + 1; out < end && continues_run(out, out - 1); out++)
		len += out->len;
	if (unlikely(mrn_key_access(&access, first->key, first->addr, len) < 0))
		while (first < out)
			first++->state = MRN_OUT_FAULTY;
	return out;
}

static void gather_payloads(struct mrn_outbox *outbox)
{
	struct mrn_outgoing *out = outbox->entries, *end = out + outbox->count;

	spin_lock(&outbox->lock);
	while (out < end) {
		if (out->state != MRN_OUT_DEFERRED)
			out++;
		else if (out->qp)
			out = gather_run(out, end);
		else
			out++->state = MRN_OUT_DROPPED;
	}
	spin_unlock(&outbox->lock);
}

static void send_entry(struct mrn_device *dev, struct mrn_outgoing *out)
{
	struct mrn_frame *frame = &out->frame;

	if (!frame->framing->close || likely(frame->framing->close(frame))) {
		mrn_host_send(dev, frame);
	} else {
		mrn_host_frame_drop(frame);
		mrn_count(dev, MRT_C_TX_DROPPED);
	}
	out->state = MRN_OUT_SENT;
}

/*
 * Waits for the acks that the last holder of the engine's lock may still be sending. We hold
 * that lock, so nobody else can take ack_lock afterwards.
 */
static void await_older_acks(struct mrn_engine *engine)
{
	lockdep_assert_held(&engine->lock);
	spin_lock(&engine->ack_lock);
	spin_unlock(&engine->ack_lock);
}

static void send_entries(struct mrn_device *dev, struct mrn_outbox *outbox)
{
	struct mrn_outgoing *out, *end = outbox->entries + outbox->count;

	if (outbox->acker)
		await_older_acks(outbox->acker);
	outbox->acker = NULL;
	for (out = outbox->entries; out < end; out++) {
		if (likely(out->state == MRN_OUT_BUILT))
			send_entry(dev, out);
		else if (out->state != MRN_OUT_SENT && out->frame.failed)
			mrn_count(dev, MRT_C_TX_DROPPED);
	}
	mrn_host_flush(dev);
	for (out = outbox->entries; out < end; out++)
		if (out->hold)
			mrn_host_buffer_put(out->hold);
}

/* Drops the engine's lock, and then sends the acks that were made under it. */
void mrn_outbox_unlock(struct mrn_engine *engine) __releases(&engine->lock)
{
	struct mrn_outbox *outbox = &mrn_host_scratch()->outbox;
	struct mrn_outgoing *out, *end = outbox->entries + outbox->count;

	if (!outbox->acker) {
		spin_unlock(&engine->lock);
		return;
	}
	WARN_ON_ONCE(outbox->acker != engine);
	outbox->acker = NULL;
	spin_lock(&engine->ack_lock);
	spin_unlock(&engine->lock);
	for (out = outbox->entries; out < end; out++)
		if (out->state == MRN_OUT_BUILT && out->frame.control)
			send_entry(engine->dev, out);
	mrn_host_flush(engine->dev);
	spin_unlock(&engine->ack_lock);
}

/* Sends the outbox's control packets. It must hold no data. An engine may be locked. */
void mrn_outbox_send_control(struct mrn_device *dev)
{
	struct mrn_outbox *outbox = &mrn_host_scratch()->outbox;

	if (!outbox->count || WARN_ON_ONCE(outbox->data))
		return;
	send_entries(dev, outbox);
	outbox->count = 0;
}

static struct mrn_outgoing *add_entry(struct mrn_outbox *outbox)
{
	struct mrn_outgoing *out = &outbox->entries[outbox->count++];

	out->qp = NULL;
	out->hold = NULL;
	return out;
}

/* The caller sets the entry's frame and state. NULL only behind a burst that fills the outbox. */
struct mrn_outgoing *mrn_outbox_add_control(struct mrn_device *dev)
{
	struct mrn_outbox *outbox = &mrn_host_scratch()->outbox;

	if (unlikely(outbox->count == MRN_OUTBOX_SIZE)) {
		if (outbox->data)
			return NULL;
		mrn_outbox_send_control(dev);
	}
	return add_entry(outbox);
}

/* Adds a data packet. An outbox holds one burst, of one flow, until mrn_outbox_send_burst(). */
struct mrn_outgoing *mrn_outbox_add_data(struct mrn_conn *conn, u16 flow)
{
	struct mrn_outbox *outbox = &mrn_host_scratch()->outbox;

	lockdep_assert_held(&conn->engine.lock);
	if (!outbox->data) {
		if (unlikely(outbox->count > MRN_OUTBOX_SIZE - MRT_MAX_BURST))
			mrn_outbox_send_control(conn->engine.dev);
		outbox->flow = flow;
		outbox->last_loan = NULL;
		list_add(&outbox->link, &conn->outboxes);
	}
	WARN_ON_ONCE(outbox->flow != flow);
	outbox->data++;
	return add_entry(outbox);
}

/*
 * Ends a burst, and reports the first packet whose payload could not be read. Any other such
 * packet is reported when it is retransmitted.
 */
static void commit_burst(struct mrn_outbox *outbox)
{
	struct mrn_outgoing *out = outbox->entries, *end = out + outbox->count;

	list_del(&outbox->link);
	outbox->count = 0;
	outbox->data = 0;
	while (out < end && (out->state != MRN_OUT_FAULTY || !out->qp))
		out++;
	if (likely(out == end))
		return;
	if (out->req)
		mrt_send_failed(&out->qp->tag, &out->req->msg, MRT_LOCAL_PROTECTION);
	else
		mrt_send_failed(&out->qp->tag, NULL, MRT_REMOTE_ACCESS);
}

/*
 * Sends the burst that mrt_transmit() has put into the outbox. Returns true if it dropped the
 * engine's lock for that, as it does for all but a single packet that is already built.
 */
bool mrn_outbox_send_burst(struct mrn_conn *conn)
{
	struct mrn_outbox *outbox = &mrn_host_scratch()->outbox;
	bool pauses;

	lockdep_assert_held(&conn->engine.lock);
	if (!outbox->data)
		return false;
	pauses = outbox->data > 1 || outbox->entries[outbox->count - 1].state == MRN_OUT_DEFERRED;
	if (pauses)
		mrn_engine_pause(&conn->engine);
	gather_payloads(outbox);
	send_entries(conn->engine.dev, outbox);
	if (pauses)
		mrn_engine_resume(&conn->engine);
	commit_burst(outbox);
	return pauses;
}

/* Is another CPU sending a burst of @flow? */
bool mrn_outbox_has_flow(const struct mrn_conn *conn, u16 flow)
{
	const struct mrn_outbox *outbox;

	list_for_each_entry(outbox, &conn->outboxes, link)
		if (outbox->flow == flow)
			return true;
	return false;
}

/* Takes back the deferred packets of @req, or with NULL all those of @qp. */
void mrn_outbox_recall(struct mrn_conn *conn, const struct mrn_qp *qp,
		       const struct mrn_request *req)
{
	struct mrn_outbox *outbox;
	u32 i;

	lockdep_assert_held(&conn->engine.lock);
	list_for_each_entry(outbox, &conn->outboxes, link) {
		for (i = 0; i < outbox->count; i++) {
			struct mrn_outgoing *out = &outbox->entries[i];

			if (out->qp != qp || (req && out->req != req))
				continue;
			spin_lock(&outbox->lock);
			out->qp = NULL;
			spin_unlock(&outbox->lock);
		}
	}
}
