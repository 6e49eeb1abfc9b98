// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The NIC's host in a process: CPUs, devices, memory and events. */
#include <sanitizer/asan_interface.h>
#include <stdarg.h>
#include <stdio.h>

#include "native.h"

/* Room for packets of 8192 bytes. */
#define LINK_MTU 9000

__thread struct native_cpu *native_cpu;
atomic64_t native_allocations;
bool (*native_is_short_of_memory)(void);

void native_fail(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	fputs("# ", stdout);
	vprintf(format, args);
	va_end(args);
	putchar('\n');
	fflush(stdout);
	abort();
}

/* A thread sets @native_cpu to one before it calls the NIC. */
struct native_cpu *native_cpu_create(void)
{
	struct native_cpu *cpu = calloc(1, sizeof(*cpu));

	native_expect(cpu, "out of memory");
	mrn_scratch_init(&cpu->scratch, cpu->plain);
	return cpu;
}

void native_cpu_destroy(struct native_cpu *cpu)
{
	native_expect(!cpu->burst && !cpu->scratch.outbox.count, "a packet was never flushed");
	native_cpu_drop_stock(cpu);
	free(cpu);
}

void mrn_host_enter(void)
{
	rcu_read_lock();
}

void mrn_host_leave(void)
{
	rcu_read_unlock();
}

struct mrn_scratch *mrn_host_scratch(void)
{
	return &native_cpu->scratch;
}

/* Its address is fd00::@number. The caller sets its peer. */
struct native_device *native_device_create(u8 number, void (*output)(struct native_burst *burst))
{
	struct native_device *dev = calloc(1, sizeof(*dev));

	native_expect(dev, "out of memory");
	mrn_device_init(&dev->nic, "native");
	dev->pd.dev = &dev->nic;
	dev->addr.s6_addr[0] = 0xfd;
	dev->addr.s6_addr[15] = number;
	dev->output = output;
	return dev;
}

/* mrn_conns_reap() has taken all connections, and no packet is on its way. */
void native_device_destroy(struct native_device *dev)
{
	u32 i;

	for (i = 0; i < MRN_NUM_RESOURCES; i++)
		native_expect(!atomic_read(&dev->nic.resources[i]), "resource %u is still counted",
			      i);
	native_expect(!atomic_read(&dev->nic.transport.kept_bytes), "the store is not empty");
	mrn_device_exit(&dev->nic);
	free(dev);
}

u64 native_counter(struct native_device *dev, unsigned int counter)
{
	struct mrn_totals totals;

	mrn_device_totals(&dev->nic, &totals);
	return totals.counters[counter];
}

bool native_may_allocate(void)
{
	atomic64_add(1, &native_allocations);
	return !native_is_short_of_memory || !native_is_short_of_memory();
}

void *shim_zalloc(size_t size)
{
	return native_may_allocate() ? calloc(1, size) : NULL;
}

void *mrn_host_alloc(struct mrn_engine *engine, size_t size)
{
	return native_may_allocate() ? malloc(size) : NULL;
}

bool mrn_host_shelve(void *memory, size_t size)
{
	ASAN_POISON_MEMORY_REGION(memory, size);
	return true;
}

void mrn_host_unshelve(void *memory, size_t size)
{
	ASAN_UNPOISON_MEMORY_REGION(memory, size);
}

bool mrn_host_visit(mrn_visitor visitor, void *context, void *memory, u32 len)
{
	visitor(context, memory, len);
	return true;
}

bool mrn_host_has_room(struct mrn_engine *engine, u8 plane)
{
	struct native_device *dev = container_of(engine->dev, struct native_device, nic);

	return !dev->has_room || dev->has_room(engine, plane);
}

void mrn_host_note_load(struct mrn_conn *conn)
{
}

int mrn_host_route_room(struct mrn_device *dev, const struct mrn_route *route, u8 tos)
{
	return LINK_MTU - mrn_outer_len(dev->framing, route);
}

u32 mrn_host_port_mtu(struct mrn_device *dev)
{
	return 4096;
}

/* The wire brings every packet to the one peer, so a membership is only something to leak. */
struct mrn_host_group *mrn_host_join(struct mrn_device *dev, const struct in6_addr *group)
{
	return shim_zalloc(1) ?: ERR_PTR(-ENOMEM);
}

void mrn_host_part(struct mrn_device *dev, struct mrn_host_group *membership)
{
	free(membership);
}

/* Connections linger until their device goes. */
const struct metaroce_cc_ops *mrn_host_algorithm(u32 number)
{
	return NULL;
}

void mrn_host_reap_later(struct mrn_device *dev, u32 delay_ms)
{
}

void mrn_host_psp_work_soon(struct mrn_device *dev)
{
	WRITE_ONCE(container_of(dev, struct native_device, nic)->wants_psp_work, true);
}

bool mrn_host_may_move(const struct mrn_qp *qp, enum mrn_qp_state state, u32 mask)
{
	u32 needed = mrn_is_datagram(qp) ? 0 : MRN_QP_PATH_MTU | MRN_QP_DEST_QPN | MRN_QP_RQ_PSN;

	if (state == MRN_QPS_RESET || state == MRN_QPS_ERR)
		return true;
	if (state == MRN_QPS_RTR)
		return qp->state == MRN_QPS_INIT && (mask & needed) == needed;
	return state <= MRN_QPS_RTS && (qp->state == state || qp->state == state - 1);
}

void mrn_host_qp_event(struct mrn_qp *qp, enum mrn_event event)
{
	__atomic_fetch_or(&container_of(qp, struct native_qp, nic)->events, BIT(event),
			  __ATOMIC_RELAXED);
}

void mrn_host_trace_failure(const struct mrn_qp *qp, const char *reason)
{
	WRITE_ONCE(container_of(qp, struct native_qp, nic)->reason, reason);
}

/* These programs poll, and have no operator. */

void mrn_host_srq_low(struct mrn_srq *srq)
{
}

void mrn_host_cq_overflowed(struct mrn_cq *cq)
{
}

void mrn_host_cq_notify(struct mrn_cq *cq)
{
}

void mrn_host_health_changed(struct mrn_device *dev)
{
}

void mrn_host_echo_answered(struct mrn_device *dev, const struct mrt_pkt *pkt)
{
}

void mrn_host_trace_retransmit(const struct mrn_conn *conn, const struct mrt_pkt *pkt)
{
}

void mrn_host_trace_path(const struct mrn_conn *conn, enum mrt_event event,
			 const struct mrt_tx_flow *flow, u8 from)
{
}
