/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Engines: what a QP number on the wire leads to. */
#ifndef MRN_ENGINE_H
#define MRN_ENGINE_H

#include "device.h"

/* A turn of an engine starts no further burst once it has sent so many packets. */
#define MRN_BUDGET	64

/* The entries of rings that one turn may flush. */
#define MRN_FLUSH_BUDGET 256

/* Objects of 64 bytes, and of each power of two up to 1024. */
#define MRN_POOL_CLASSES 5

/* A packet that some queue has kept for this long is stuck, and holds up no completion. */
#define MRN_LOAN_LIMIT_MS 5000

/* How often an engine checks whether the network has released borrowed memory. */
#define MRN_LOAN_POLL_MS 1

/* What the QPs of an engine share, and what a program can ask to change. */
struct mrn_qp_attr {
	enum mrn_qp_state qp_state;
	enum mrn_qp_state cur_qp_state;
	struct mrn_av av;
	u32 qp_access_flags;
	u32 qkey;
	u32 dest_qp_num;
	u32 sq_psn;
	u32 rq_psn;
	u32 path_mtu;		/* 128 << this, in bytes */
	u8 timeout;
	u8 retry_cnt;
	u8 rnr_retry;
	u8 min_rnr_timer;
	u8 max_rd_atomic;
	u8 max_dest_rd_atomic;
};

/* Copies the attributes that have the same name and meaning in a host's own structure. */
#define MRN_COPY_QP_ATTR(to, from) do {					\
	(to)->qp_state = (u32)(from)->qp_state;				\
	(to)->cur_qp_state = (u32)(from)->cur_qp_state;			\
	(to)->qp_access_flags = (from)->qp_access_flags;		\
	(to)->qkey = (from)->qkey;					\
	(to)->dest_qp_num = (from)->dest_qp_num;			\
	(to)->sq_psn = (from)->sq_psn;					\
	(to)->rq_psn = (from)->rq_psn;					\
	(to)->path_mtu = (from)->path_mtu;				\
	(to)->timeout = (from)->timeout;				\
	(to)->retry_cnt = (from)->retry_cnt;				\
	(to)->rnr_retry = (from)->rnr_retry;				\
	(to)->min_rnr_timer = (from)->min_rnr_timer;			\
	(to)->max_rd_atomic = (from)->max_rd_atomic;			\
	(to)->max_dest_rd_atomic = (from)->max_dest_rd_atomic;		\
} while (0)

struct mrn_engine_ops {
	/* These three are not called for a QP in error. */
	void (*sends_posted)(struct mrn_qp *qp);
	void (*recvs_posted)(struct mrn_qp *qp); /* optional */
	void (*fail)(struct mrn_qp *qp);
	/* Sends until MRN_BUDGET packets are passed, and may unlock. True if there is more. */
	bool (*work)(struct mrn_engine *engine);
	/* Has the engine locked and unlocked within @ms. Only for one that lends memory. */
	void (*revisit)(struct mrn_engine *engine, u32 ms);
};

/* Memory that the engine has used before: see pool.c. */
struct mrn_pool {
	struct mrn_spare *objects[MRN_POOL_CLASSES];
	struct mrn_spare *packets;
	struct list_head loans;
	u32 num_packets;
	u32 packet_len;		/* 0 if it keeps none */
	bool closed;
};

/*
 * A connection with a QP for each tag, or one UD QP. It is freed through RCU. Its QPs
 * are not, and can be reached only through @qps.
 */
struct mrn_engine {
	const struct mrn_engine_ops *ops;
	struct mrn_device *dev;
	struct mrn_host_engine *host;
	u32 qpn;
	bool for_process;	/* and not for a consumer in the kernel */

	spinlock_t ack_lock;	/* keeps acks in order: see outbox.c */

	spinlock_t lock;	/* all below, its QPs' queues, and the transport */
	struct list_head qps;
	struct mrn_qp_attr attr;
	struct mrn_pool pool;
	u64 now;		/* when the lock was taken */
	u32 received;		/* counts packets of the peer's requests */
	u32 flush_budget;	/* what this turn has left */
	bool troubled;		/* a QP is @broken */
	bool behind;		/* a QP owes completions: see flush.c */

	struct rcu_head rcu;
};

/* A buffer for the headers and trailers of packets that borrow a request's memory. */
struct mrn_loan {
	struct list_head link;
	u64 expires;
	u32 used;
	u8 room[];
};

/* engine.c */
int mrn_qpn_alloc(struct mrn_device *dev, u32 *qpn);
int mrn_engine_init(struct mrn_engine *engine, struct mrn_device *dev,
		    const struct mrn_engine_ops *ops, bool for_process);
void mrn_engine_publish(struct mrn_engine *engine);
void mrn_engine_retire(struct mrn_engine *engine);
void mrn_engine_lock(struct mrn_engine *engine) __acquires(&engine->lock);
void mrn_engine_unlock(struct mrn_engine *engine) __releases(&engine->lock);
void mrn_engine_unlock_idle(struct mrn_engine *engine) __releases(&engine->lock);
void mrn_engine_pause(struct mrn_engine *engine);
void mrn_engine_resume(struct mrn_engine *engine);
void mrn_fail_user_qps(struct mrn_device *dev);

/* doorbell.c */
bool mrn_engine_poll(struct mrn_engine *engine);

/* pool.c: under the engine's lock. */
void *mrn_pool_get(struct mrn_engine *engine, size_t size);
void mrn_pool_put(struct mrn_engine *engine, void *object);
u8 *mrn_pool_get_packet(struct mrn_engine *engine, u32 len);
void mrn_pool_put_packet(struct mrn_engine *engine, u8 *packet, u32 len);
struct mrn_loan *mrn_pool_get_loan(struct mrn_engine *engine);
void mrn_pool_put_loan(struct mrn_engine *engine, struct mrn_loan *loan);
void mrn_pool_empty(struct mrn_engine *engine);

/* loan.c: under the engine's lock. mrn_loans_collect() takes a NULL engine after a detach. */
struct mrn_loan *mrn_loans_extend(struct mrn_engine *engine, struct list_head *loans, u32 len);
bool mrn_loans_collect(struct mrn_engine *engine, struct list_head *loans);
void mrn_loans_forget(struct mrn_engine *engine, struct list_head *loans);

/* ud.c */
struct mrn_engine *mrn_ud_create(struct mrn_device *dev, bool gsi, bool for_process);
void mrn_ud_destroy(struct mrn_engine *engine);

/* multicast.c */
int mrn_multicast_attach(struct mrn_engine *engine, const struct in6_addr *addr);
int mrn_multicast_detach(struct mrn_engine *engine, const struct in6_addr *addr);
bool mrn_multicast_deliver(struct mrn_device *dev, const struct in6_addr *addr,
			   bool (*deliver)(struct mrn_engine *engine, void *packet), void *packet);

#endif /* MRN_ENGINE_H */
