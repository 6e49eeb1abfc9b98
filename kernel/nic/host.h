/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * All that the NIC needs of its host.
 *
 * Locks, RCU, xarrays and the allocator go by the kernel's names, and a host in a
 * process has stand-ins for them. The rest is the functions below, which a host
 * defines. Those that may sleep say so. None may call back into the NIC.
 */
#ifndef MRN_HOST_H
#define MRN_HOST_H

#ifdef __KERNEL__
#include <crypto/algapi.h>
#include <linux/bitfield.h>
#include <linux/delay.h>
#include <linux/err.h>
#include <linux/mutex.h>
#include <linux/nospec.h>
#include <linux/random.h>
#include <linux/rcupdate_wait.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/spinlock.h>
#include <linux/xarray.h>
#include <net/ipv6.h>
#else
#include <nic_shim.h>
#endif

#include "../transport/transport.h"
#include "metaroce-abi.h"
#include "values.h"

struct mrn_conn;
struct mrn_cq;
struct mrn_device;
struct mrn_engine;
struct mrn_host_cipher;
struct mrn_host_engine;
struct mrn_host_group;
struct mrn_qp;
struct mrn_scratch;
struct mrn_srq;

#include "packet.h"
#include "framing.h"

/* Nanoseconds that never go back. */
u64 mrn_host_now(void);

/*
 * Between these two the caller does not sleep, is inside an RCU read section, and has a
 * scratch area and a stock for frames to itself. They nest.
 */
void mrn_host_enter(void);
void mrn_host_leave(void);
struct mrn_scratch *mrn_host_scratch(void);

/*
 * The congestion control algorithm with a @number from MRT_NUM_ALGORITHMS to below
 * MRT_MAX_ALGORITHMS, or NULL. Its name stays readable for ever. Before its hooks go,
 * the host calls mrn_algorithm_withdraw(). Any context.
 */
const struct metaroce_cc_ops *mrn_host_algorithm(u32 number);

/* Engines */

/* These two may sleep. Once stop() has returned, no timer runs and no new turn starts. */
int mrn_host_engine_start(struct mrn_engine *engine, bool for_process);
void mrn_host_engine_stop(struct mrn_engine *engine);
/* Calls mrn_conn_expire() from @at to @slack later, in place of any earlier wish. */
void mrn_host_set_timer(struct mrn_engine *engine, u64 at, u64 slack);
/* Calls mrn_engine_poll() soon, and again for as long as that returns true. Any context. */
void mrn_host_schedule(struct mrn_engine *engine);
/* A hint: would that call come without much delay? */
bool mrn_host_is_responsive(struct mrn_engine *engine);
/* Calls mrn_conns_reap() in about @delay_ms, unless a call is due already. */
void mrn_host_reap_later(struct mrn_device *dev, u32 delay_ms);

/* Memory, without sleeping. Whoever created the engine pays. */

/* For kfree(). */
void *mrn_host_alloc(struct mrn_engine *engine, size_t size);
/* Memory enters and leaves a pool, so a sanitizer can poison it. After false, free it. */
bool mrn_host_shelve(void *memory, size_t size);
void mrn_host_unshelve(void *memory, size_t size);

/* A host that defines this as false has every payload copied, and is never asked for a buffer. */
#ifndef MRN_HOST_LENDS
#define MRN_HOST_LENDS true
#endif

/* A buffer counts references, and starts with one. A frame that shares it may hold others. */
#define MRN_BUFFER_SIZE 4000
void *mrn_host_buffer_alloc(struct mrn_engine *engine);
void mrn_host_buffer_get(void *buffer);
void mrn_host_buffer_put(void *buffer);
bool mrn_host_buffer_is_shared(const void *buffer);

/* Called for each contiguous piece of a range of registered memory, in ascending order. */
typedef void (*mrn_visitor)(void *context, void *memory, u32 len);

/* For a region without blocks, which need not be pinned. False if a fault ended the visit. */
bool mrn_host_visit(mrn_visitor visitor, void *context, void *memory, u32 len);

/* Optional: stores leading words in ascending order, faster than singly. Returns how many. */
#ifndef mrn_host_place_words
#define mrn_host_place_words(to, from, count) 0
#endif

/* Frames, after mrn_host_enter(). Where one of these fails, it sets frame->failed. */

/* Appends @len contiguous bytes for the caller to fill. Returns them, or NULL. */
u8 *mrn_host_frame_put(struct mrn_frame *frame, u32 len);
void mrn_host_frame_copy(struct mrn_frame *frame, const void *data, u32 len);
/* These append without a copy: from a buffer, and from one block of a process's region. */
void mrn_host_frame_share(struct mrn_frame *frame, const void *data, u32 len);
void mrn_host_frame_lend(struct mrn_frame *frame, const void *data, u32 len);
/* Leaves it empty, and fit to be built anew. */
void mrn_host_frame_drop(struct mrn_frame *frame);

/* zlib's CRC-32 of a prefix, which may be empty, and of @len bytes that @at steps over. */
__le32 mrn_host_crc(const void *prefix, u32 prefix_len, struct mrt_payload *at, u32 len);

/* Cryptography, for PSP */

#define MRN_MASTER_LEN	32
#define MRN_NONCE_LEN	12
#define MRN_ICV_LEN	16

/* These three may sleep. AES-CMAC of one block; and AES-GCM with a key, or an ERR_PTR. */
int mrn_host_cmac(const u8 master[MRN_MASTER_LEN], const u8 block[16], u8 result[16]);
struct mrn_host_cipher *mrn_host_cipher_create(const u8 *key, u32 len);
/* Wipes the key. */
void mrn_host_cipher_destroy(struct mrn_host_cipher *cipher);
/*
 * In place, after mrn_host_enter(), and by any number of CPUs. The first @clear_len bytes
 * are only authenticated, and the last MRN_ICV_LEN are the ICV. False if that is wrong.
 */
bool mrn_host_encrypt(struct mrn_host_cipher *cipher, const u8 *nonce, struct mrn_frame *frame,
		      u32 clear_len);
bool mrn_host_decrypt(struct mrn_host_cipher *cipher, const u8 *nonce, u8 *packet, u32 clear_len,
		      u32 len);
/* Calls mrn_psp_work() soon, by one thread at a time. Any context. */
void mrn_host_psp_work_soon(struct mrn_device *dev);

/* The network */

/*
 * Both consume the frame. mrn_host_send() adds the mCRC if the framing has one, and may hold the
 * frame until mrn_host_flush(). mrn_host_send_datagram() adds RoCEv2's ICRC.
 */
void mrn_host_send(struct mrn_device *dev, struct mrn_frame *frame);
void mrn_host_send_datagram(struct mrn_device *dev, struct mrn_frame *frame);
void mrn_host_flush(struct mrn_device *dev);
/* Is there room for a burst in the queue of @plane? If not, @engine is scheduled once there is. */
bool mrn_host_has_room(struct mrn_engine *engine, u8 plane);
/* Under the engine's lock: what @conn has in the network may have changed. */
void mrn_host_note_load(struct mrn_conn *conn);
/* The longest frame that can leave by @route, or why none can. */
int mrn_host_route_room(struct mrn_device *dev, const struct mrn_route *route, u8 tos);
/* The longest payload of a datagram. */
u32 mrn_host_port_mtu(struct mrn_device *dev);
/* These two may sleep. The first returns an ERR_PTR if it fails. */
struct mrn_host_group *mrn_host_join(struct mrn_device *dev, const struct in6_addr *group);
void mrn_host_part(struct mrn_device *dev, struct mrn_host_group *membership);

/* Verbs */

/* Does verbs allow @qp to go to @state, given the attributes in @mask? */
bool mrn_host_may_move(const struct mrn_qp *qp, enum mrn_qp_state state, u32 mask);
void mrn_host_qp_event(struct mrn_qp *qp, enum mrn_event event);
void mrn_host_srq_low(struct mrn_srq *srq);
void mrn_host_cq_overflowed(struct mrn_cq *cq);
void mrn_host_cq_notify(struct mrn_cq *cq);

/* For the operator */

void mrn_host_health_changed(struct mrn_device *dev);
void mrn_host_echo_answered(struct mrn_device *dev, const struct mrt_pkt *pkt);
void mrn_host_trace_failure(const struct mrn_qp *qp, const char *reason);
void mrn_host_trace_retransmit(const struct mrn_conn *conn, const struct mrt_pkt *pkt);
void mrn_host_trace_path(const struct mrn_conn *conn, enum mrt_event event,
			 const struct mrt_tx_flow *flow, u8 from);

#endif /* MRN_HOST_H */
