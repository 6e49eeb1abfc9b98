/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What a CPU works on between mrn_host_enter() and mrn_host_leave(). */
#ifndef MRN_SCRATCH_H
#define MRN_SCRATCH_H

#include "memory.h"

/* The packets that are checked and parsed before a lock is taken. */
#define MRN_INBOX_SIZE	64

/* The room for those packets once they are decrypted. */
#define MRN_PLAIN_SIZE	SZ_32K

/* A burst, and the acks and probes that may come before it. */
#define MRN_OUTBOX_SIZE	(MRT_MAX_BURST + 16)

enum mrn_outgoing_state {
	MRN_OUT_DEFERRED,	/* its frame is still empty */
	MRN_OUT_BUILT,		/* its frame lacks only what its framing adds */
	MRN_OUT_SENT,
	MRN_OUT_DROPPED,	/* recalled, or short of memory */
	MRN_OUT_FAULTY,		/* its key did not cover its payload */
};

/* A packet that the transport has decided to send. */
struct mrn_outgoing {
	enum mrn_outgoing_state state;
	struct mrn_frame frame;

	/* Only if it was deferred. A recall clears @qp, under both locks. */
	struct mrn_qp *qp;
	struct mrn_request *req; /* NULL in a response */
	struct mrn_loan *hold;	/* a reference to drop once it has left, or NULL */
	u8 *room;		/* for its headers and trailer, if it may borrow */
	u64 addr;
	u32 key;
	u32 len;
	u8 head_len;
	u8 head[MRT_MAX_DATA_HEADER];
};

struct mrn_outbox {
	spinlock_t lock;	/* held while deferred payloads are read */
	struct list_head link;	/* in conn->outboxes, while it has data */
	const struct mrn_loan *last_loan;
	struct mrn_engine *acker; /* the locked engine whose acks are here, or NULL */
	u32 count;
	u32 data;		/* those of them that are the burst's */
	u16 flow;		/* of that burst */
	struct mrn_outgoing entries[MRN_OUTBOX_SIZE];
};

/* The good packets of a batch. */
struct mrn_inbox {
	u32 count;
	u8 run[MRN_INBOX_SIZE];	/* the length of the run that starts at each packet */
	struct mrt_payload payloads[MRN_INBOX_SIZE];
	struct mrt_pkt packets[MRN_INBOX_SIZE];
	u8 *copies[MRN_INBOX_SIZE]; /* for the store */

	/* Under PSP */
	struct mrn_seal seals[MRN_INBOX_SIZE];
	struct mrt_piece plain[MRN_INBOX_SIZE];
	u32 plain_len;		/* the bytes of scratch->plain that are in use */
};

/* Memory that is being written without the engine's lock: see claim.c. */
struct mrn_claim {
	spinlock_t lock;	/* held while it is written */
	struct list_head link;	/* in conn->claims */
	const struct mrn_qp *qp;
	const void *owner;	/* the receive or the Read that the memory is of, or NULL */
	const struct mrt_pkt *first; /* of the packets, unless they come from the store */
	u32 count;
	bool recalled;		/* under both locks */
};

struct mrn_scratch {
	struct mrn_outbox outbox;
	struct mrn_inbox inbox;
	struct mrn_claim claim;
	struct mrt_piece kept[MRN_INBOX_SIZE];
	u8 *plain;		/* MRN_PLAIN_SIZE bytes that mrn_host_decrypt() can work on */

	/* The last doorbell for a long request. The engine may be gone, and is only compared. */
	const void *long_engine;
	u64 long_rung_at;
};

/* @scratch is zeroed. */
static inline void mrn_scratch_init(struct mrn_scratch *scratch, u8 *plain)
{
	scratch->plain = plain;
	spin_lock_init(&scratch->outbox.lock);
	spin_lock_init(&scratch->claim.lock);
}

/* inbox.c */
u32 mrn_inbox_fill(struct mrn_inbox *inbox, struct mrn_device *dev,
		   const struct mrn_arrival *arrival, struct mrt_payload *at, u32 len, u32 size);

/* outbox.c */
struct mrn_outgoing *mrn_outbox_add_control(struct mrn_device *dev);
struct mrn_outgoing *mrn_outbox_add_data(struct mrn_conn *conn, u16 flow);
void mrn_outbox_unlock(struct mrn_engine *engine) __releases(&engine->lock);
void mrn_outbox_send_control(struct mrn_device *dev);
bool mrn_outbox_send_burst(struct mrn_conn *conn);
bool mrn_outbox_has_flow(const struct mrn_conn *conn, u16 flow);
void mrn_outbox_recall(struct mrn_conn *conn, const struct mrn_qp *qp,
		       const struct mrn_request *req);

#endif /* MRN_SCRATCH_H */
