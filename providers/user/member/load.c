// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A bound on what all connections to one host have in the network together.
 *
 * A peer in a process has one receive buffer for them all, of about a thousand packets. The least
 * windows of a few hundred connections would overflow it as soon as that peer fell behind, and
 * it would then fall further behind with the retransmissions. So while the others have as much
 * under way as the path can need, a connection waits in line. One alone is never held back.
 */
#include "member.h"

#define LEAST_LIMIT	512

/* The time of a full packet at 100 Gbit/s. A longer path needs that many more. */
#define PACKET_NS	328

/* After so long without a packet, a load starts afresh, and may be another host's. */
#define IDLE_NS		NSEC_PER_SEC

void mru_loads_init(struct mru_member *member)
{
	spin_lock_init(&member->loads_lock);
	for (u32 i = 0; i < MRT_PEERS; i++)
		INIT_LIST_HEAD(&member->loads[i].line);
}

static struct mru_load *load_of(const struct mrn_conn *conn)
{
	u32 hash = conn->transport.peer_key * 0x9e3779b1 >> 16;

	return &mru_member(conn->engine.dev)->loads[hash % MRT_PEERS];
}

/*
 * Gives the first connection in line a turn, if there is room. Only one is called at a time, so
 * that each sees what the last has sent.
 */
static void call_next(struct mru_load *load)
{
	struct mrn_host_engine *first = list_first_entry_or_null(&load->line, typeof(*first),
								 in_line);

	if (!first || load->called || load->packets >= (u64)load->limit + first->share)
		return;
	list_del_init(&first->in_line);
	WRITE_ONCE(load->called, first);
	mrn_host_schedule(first->engine);
}

static void end_call(struct mru_load *load, const struct mrn_host_engine *host)
{
	if (load->called != host)
		return;
	WRITE_ONCE(load->called, NULL);
	WRITE_ONCE(load->waiting, load->waiting - 1);
}

static void leave_load(struct mrn_host_engine *host)
{
	struct mru_load *load = host->load;

	if (!load)
		return;
	end_call(load, host);
	WRITE_ONCE(load->packets, load->packets - host->share);
	WRITE_ONCE(load->waiting, load->waiting - !list_empty(&host->in_line));
	list_del_init(&host->in_line);
	host->share = 0;
	WRITE_ONCE(host->load, NULL);
	call_next(load);
}

/*
 * Returns the load of the connection's peer. If another host has that entry of the table, it
 * returns NULL, and the connection goes without a bound.
 */
static struct mru_load *join_load(struct mrn_conn *conn)
{
	struct mrn_host_engine *host = conn->engine.host;
	struct mru_load *load = load_of(conn);

	if (host->load != load || load->key != conn->transport.peer_key || !conn->transport.open)
		leave_load(host);
	if (!load->packets && !load->waiting && conn->engine.now > load->used_at + IDLE_NS) {
		WRITE_ONCE(load->key, conn->transport.peer_key);
		WRITE_ONCE(load->limit, U32_MAX);
	}
	if (load->key != conn->transport.peer_key || !conn->transport.open)
		return NULL;
	load->used_at = conn->engine.now;
	WRITE_ONCE(host->load, load);
	return load;
}

bool mru_load_admits(struct mrn_engine *engine)
{
	struct mru_member *member = mru_member(engine->dev);
	struct mru_load *load = load_of(mrn_conn(engine));
	struct mrn_host_engine *host = engine->host;

	if (READ_ONCE(load->called) == host ||
	    (!READ_ONCE(load->waiting) &&
	     READ_ONCE(load->packets) <= (u64)READ_ONCE(load->limit) + host->share))
		return true;
	spin_lock(&member->loads_lock);
	load = join_load(mrn_conn(engine));
	if (load && load->called != host && list_empty(&host->in_line)) {
		list_add_tail(&host->in_line, &load->line);
		WRITE_ONCE(load->waiting, load->waiting + 1);
		call_next(load);
	}
	spin_unlock(&member->loads_lock);
	return !load;
}

void mrn_host_note_load(struct mrn_conn *conn)
{
	struct mru_member *member = mru_member(conn->engine.dev);
	const struct mrt_conn *transport = &conn->transport;
	struct mrn_host_engine *host = conn->engine.host;
	struct mru_load *load = READ_ONCE(host->load);
	/* Packets that the peer has refused for now must not keep others out. */
	u32 share = transport->hrnr_until ? 0 : transport->travelling;
	u32 limit = max_t(u32, transport->window.base_rtt / PACKET_NS, LEAST_LIMIT);

	if (share == host->share && (!load || READ_ONCE(load->called) != host))
		return;
	spin_lock(&member->loads_lock);
	load = join_load(conn);
	if (load) {
		/* Keep the lowest limit: the shortest round trip has the least queueing in it. */
		WRITE_ONCE(load->limit, min(load->limit, limit));
		WRITE_ONCE(load->packets, load->packets + share - host->share);
		host->share = share;
		end_call(load, host);
		call_next(load);
	}
	spin_unlock(&member->loads_lock);
}

/* For an engine that stops. Its timer may still be running, but a closed one joins no load. */
void mru_load_forget(struct mrn_engine *engine)
{
	struct mru_member *member = mru_member(engine->dev);

	spin_lock(&engine->lock);
	spin_lock(&member->loads_lock);
	leave_load(engine->host);
	spin_unlock(&member->loads_lock);
	spin_unlock(&engine->lock);
}
