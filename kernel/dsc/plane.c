// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A function as a plane of an RDMA device, whose frames go straight to its queues. */
#include <linux/hash.h>
#include <linux/rtnetlink.h>

#include "dsc.h"

static_assert(MRS_MAX_ENCAPSULATION <= MRD_HEADER_ROOM);

/* The data and ack queues to which this CPU has posted, and whose doorbells it has yet to ring. */
struct unrung {
	struct mrd_txq *txq[MRD_TX_STACK];
};

static DEFINE_PER_CPU(struct unrung, unrung);

static bool mrd_plane_claim(struct mrv_plane *plane, struct net_device *netdev)
{
	struct mrd_function *fn = mrd_function_of(netdev);

	if (!fn || rtnl_dereference(fn->plane))
		return false;
	plane->direct_data = fn;
	rcu_assign_pointer(fn->plane, plane);
	return true;
}

static void mrd_plane_release(struct mrv_plane *plane)
{
	struct mrd_function *fn = plane->direct_data;

	RCU_INIT_POINTER(fn->plane, NULL);
	synchronize_net();
}

static void ring_owed_doorbell(enum mrd_tx_kind kind)
{
	struct mrd_txq *txq = __this_cpu_read(unrung.txq[kind]);

	if (txq)
		mrd_tx_flush(txq);
	__this_cpu_write(unrung.txq[kind], NULL);
}

static void mrd_plane_flush(struct mrv_plane *plane)
{
	ring_owed_doorbell(MRD_TX_ACK);
	ring_owed_doorbell(MRD_TX_DATA);
}

/*
 * Data keeps to one queue for each connection, whichever CPU
 * sends it: its flows stay in order, and a batch needs one doorbell.
 */
static struct mrd_txq *choose_queue(struct mrd_function *fn, const struct mrn_frame *frame,
				    enum mrd_tx_kind kind)
{
	u32 channel = reciprocal_scale(hash_32(frame->qpn, 32), fn->channel_count);
	struct mrd_txq *txq = &fn->channels[channel].tx[kind];

	if (__this_cpu_read(unrung.txq[kind]) != txq) {
		ring_owed_doorbell(kind);
		__this_cpu_write(unrung.txq[kind], txq);
	}
	return txq;
}

static bool mrd_plane_send(struct mrv_plane *plane, struct mrn_frame *frame)
{
	u8 buffer[2 + MRS_MAX_ENCAPSULATION] __aligned(4), *header = buffer + 2;
	struct mrd_function *fn = plane->direct_data;
	struct mrd_txq *txq;
	u32 len;

	/* Pairs with the release in mrd_up(). */
	if (unlikely(!smp_load_acquire(&fn->up) || !netif_carrier_ok(fn->netdev) ||
		     mrn_outer_len(frame->framing, &frame->route) + frame->len >
		     READ_ONCE(fn->netdev->mtu)))
		return false;
	len = mrs_encapsulate(plane, frame, header);
	if (unlikely(!len))
		return false;

	txq = choose_queue(fn, frame, frame->control ? MRD_TX_ACK : MRD_TX_DATA);
	if (unlikely(!mrd_tx_frame(txq, header, len, frame))) {
		mrd_count(fn, MRD_C_TX_DROPPED);
		mrn_count(&plane->dev->nic, MRT_C_TX_DROPPED);
		mrn_host_frame_drop(frame);
	}
	return true;
}

struct mrv_direct mrd_direct = {
	.claim = mrd_plane_claim,
	.release = mrd_plane_release,
	.send = mrd_plane_send,
	.flush = mrd_plane_flush,
};
