// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Which pair of ports each flow takes (section 7.5).
 *
 * Every flow has a home, and is there whenever that pair is usable. A pair stops
 * being usable when either of its ports is not ready, or when it is silent: a
 * flow has timed out on it again and again, and no other has had an ack on it
 * meanwhile. While the connection sends, it probes each silent pair with an echo
 * request, so that no data is risked to find out that the pair is back.
 *
 * A pair whose MTU is too small has failed too, so a probe is as long as the
 * longest data packet. Such a pair still carries short packets, whose acks make
 * it seem alive. When one flow keeps timing out although others are heard, a
 * probe therefore decides whether the pair is silent.
 *
 * grade.c also takes a pair out of use that works, but much worse than the others.
 *
 * A flow that has moved takes no new data until all that it sent the old way is
 * acked. New packets could overtake those, and make them look lost.
 */
#include "internal.h"

#define MAX_PROBE_DOUBLINGS 4

/* The headers of a Write with immediate are this much longer than those of an echo. */
#define ECHO_SHORTFALL 24

static struct mrt_pair pair_of(const struct mrt_conn *conn, u32 pair)
{
	return conn->pairs ? conn->pairs[pair] : (struct mrt_pair){ pair, pair };
}

/* The pairs whose ports are in these two sets. */
static u64 pairs_between(const struct mrt_conn *conn, u16 local, u16 remote)
{
	u64 found = 0;
	u32 i;

	for (i = 0; i < conn->ports.count; i++) {
		struct mrt_pair pair = pair_of(conn, i);

		if ((local & BIT(pair.local)) && (remote & BIT(pair.remote)))
			found |= BIT_ULL(i);
	}
	return found;
}

/*
 * The pairs whose ports are ready at both ends. It is never empty: if need be it ignores what
 * the peer has reported, and then the state of our own ports too.
 */
static u64 ready_pairs(const struct mrt_conn *conn)
{
	const struct mrt_ports *ports = &conn->ports;

	return pairs_between(conn, ports->local, ports->remote) ?:
	       pairs_between(conn, ports->local, U16_MAX) ?:
	       pairs_between(conn, U16_MAX, U16_MAX);
}

static u32 home_of(const struct mrt_conn *conn, const struct mrt_tx_flow *flow)
{
	return (conn->ports.base + flow->id) % conn->ports.count;
}

/*
 * Picks the next pair in @among for a flow that fails over (section 7.5.4). The rotation starts
 * from the base, which differs between connections, so that they spread out.
 */
static u32 next_refuge(struct mrt_conn *conn, u64 among)
{
	struct mrt_ports *ports = &conn->ports;

	do {
		ports->refuge = (ports->refuge + ports->count - 1) % ports->count;
	} while (!(among & BIT_ULL(ports->refuge)));
	return ports->refuge;
}

/* Those of the usable pairs that keep the working port of @failed, if any do. */
static u64 refuges_for(const struct mrt_conn *conn, u32 failed)
{
	const struct mrt_ports *ports = &conn->ports;
	struct mrt_pair pair;
	u64 kept = 0;

	if (!conn->pairs)
		return ports->usable;
	pair = pair_of(conn, failed);
	if (!(ports->local & BIT(pair.local)))
		kept = pairs_between(conn, U16_MAX, BIT(pair.remote));
	else if (!(ports->remote & BIT(pair.remote)))
		kept = pairs_between(conn, BIT(pair.local), U16_MAX);
	return (kept & ports->usable) ?: ports->usable;
}

static void place_flow(struct mrt_conn *conn, struct mrt_tx_flow *flow)
{
	u32 from = flow->pair, home = home_of(conn, flow);
	bool failed = !(conn->ports.usable & BIT_ULL(from));

	if (conn->ports.usable & BIT_ULL(home))
		flow->pair = home;
	else if (failed)
		flow->pair = next_refuge(conn, refuges_for(conn, from));
	if (flow->pair == from)
		return;

	flow->failures = 0;
	if (flow->outstanding)
		flow->path = MRT_PATH_MOVED;
	if (failed && (flow->fwnd || flow->outstanding)) {
		mrt_count(conn, MRT_C_PORT_FAILOVERS);
		mrt_notify(conn, MRT_EVENT_FAILOVER, flow, from);
		/* A timeout must keep its T bit: a stuck peer goes by it, in postpone_packet(). */
		mrt_flow_probe(conn, flow, flow->timeouts ? MRT_LOSS_TIMEOUT : MRT_LOSS_FAILOVER);
	}
	mrt_flow_schedule(conn, flow);
}

void mrt_ports_place_flows(struct mrt_conn *conn)
{
	struct mrt_ports *ports = &conn->ports;
	u64 ready = ready_pairs(conn);
	u32 i;

	ports->silent &= ready;
	if (ports->silent == ready)
		ports->silent = 0;
	ports->usable = ready & ~ports->silent;
	ports->shunned &= ports->usable;
	if (ports->shunned == ports->usable)
		ports->shunned = 0;
	ports->usable &= ~ports->shunned;
	for (i = 0; i < conn->num_flows; i++)
		place_flow(conn, &conn->flows[i]);
}

static void read_local_ports(struct mrt_conn *conn)
{
	struct mrt_ports *ports = &conn->ports;

	ports->present = READ_ONCE(conn->dev->present_ports);
	ports->local = READ_ONCE(conn->dev->ready_ports);
	ports->count = conn->pairs ? conn->num_pairs : fls(ports->present | 1);
}

/* Gives each flow its home pair, counting from a base that is a hash (section 7.5.3). */
void mrt_ports_init(struct mrt_conn *conn)
{
	u32 hash = (conn->qpn ^ conn->peer_qpn << 8 ^ conn->dev->seed) * 0x9e3779b1;
	struct mrt_ports *ports = &conn->ports;
	u32 i;

	read_local_ports(conn);
	ports->remote = U16_MAX;
	ports->base = hash >> 16;
	ports->refuge = ports->base % ports->count;
	for (i = 0; i < conn->num_flows; i++)
		conn->flows[i].pair = home_of(conn, &conn->flows[i]);
	mrt_ports_place_flows(conn);
}

void mrt_ports_probe(struct mrt_conn *conn, u32 pair)
{
	struct mrt_pkt pkt = {
		.opcode = MRT_OP_CONTROL,
		.dest_qp = conn->peer_qpn,
		.src_qp = conn->qpn,
		.timestamp = conn->now,
		/* A peer drops an echo request whose payload exceeds the largest MTU. */
		.len = min_t(u32, conn->mtu + ECHO_SHORTFALL, MRT_MAX_MTU),
		.entropy = mrt_next_entropy(conn->dev),
		.pair = pair,
		.echo = {
			.type = MRT_ECHO_REQUEST,
			.id = pair,
			.flows = conn->num_flows,
			.ports = mrt_active_ports(conn->dev),
		},
	};

	mrt_count(conn, MRT_C_TX_PORT_PROBES);
	conn->ops->send_control(conn, &pkt);
}

static u64 probe_interval(const struct mrt_conn *conn)
{
	return max(mrt_us(conn->cfg.port_probe_us), 2ULL * conn->rtt.srtt);
}

static void probe_silent_pairs(struct mrt_conn *conn)
{
	struct mrt_ports *ports = &conn->ports;
	u64 interval = probe_interval(conn);
	u32 i;

	for (i = 0; i < ports->count; i++) {
		if (!(ports->silent & BIT_ULL(i)))
			continue;
		/* Two probes went unanswered while another pair works: the peer is not to blame. */
		if (ports->probes == 2 && ports->usable & ~ports->suspect)
			mrt_notify(conn, MRT_EVENT_SILENCE, NULL, i);
		mrt_ports_probe(conn, i);
	}
	ports->probe_at = conn->now + (interval << min_t(u32, ports->probes, MAX_PROBE_DOUBLINGS));
	if (ports->probes <= MAX_PROBE_DOUBLINGS)
		ports->probes++;
}

void mrt_ports_refresh(struct mrt_conn *conn)
{
	if (mrt_ports_changed(conn)) {
		read_local_ports(conn);
		mrt_ports_place_flows(conn);
	}
	if (conn->ports.silent && conn->now >= conn->ports.probe_at)
		probe_silent_pairs(conn);
	if (conn->ports.shunned && conn->now >= conn->ports.trial_at)
		mrt_grade_try_shunned(conn, probe_interval(conn));
}

/*
 * An ack has reported the peer's @active ports (section 7.5.7). A port that goes counts at once.
 * None comes back within port_debounce_us of that, so that flapping moves no flows.
 */
void mrt_ports_learn(struct mrt_conn *conn, u16 active)
{
	struct mrt_ports *ports = &conn->ports;

	if (ports->remote & ~active)
		ports->steady_at = conn->now + mrt_us(conn->cfg.port_debounce_us);
	if (conn->now < ports->steady_at)
		active &= ports->remote;
	if (active == ports->remote)
		return;
	ports->remote = active;
	mrt_ports_place_flows(conn);
}

/*
 * @flow has timed out. After port_migration_limit such timeouts its pair counts as silent,
 * unless other flows have had acks on it. Then a probe decides.
 */
void mrt_ports_timed_out(struct mrt_conn *conn, struct mrt_tx_flow *flow)
{
	struct mrt_ports *ports = &conn->ports;
	u64 bit = BIT_ULL(flow->pair);

	/* The flow has moved since it sent, so the timeout says nothing about this pair. */
	if (flow->sent_pair != flow->pair)
		return;
	if (!flow->failures)
		ports->suspect |= bit;
	if (flow->failures < conn->cfg.port_migration_limit) {
		flow->failures++;
		return;
	}
	if (flow->failures == conn->cfg.port_migration_limit && !(ports->suspect & bit)) {
		flow->failures++;
		ports->unproven |= bit;
		mrt_ports_probe(conn, flow->pair);
		return;
	}
	flow->failures = 0;
	if (!((ports->suspect | ports->unproven) & bit))
		return;

	/* When the last usable pair fails, the others get another chance. */
	ports->silent = (ports->usable | ports->shunned) == bit ? bit : ports->silent | bit;
	ports->probes = 0;
	ports->probe_at = conn->now;
	mrt_ports_place_flows(conn);
}

void mrt_handle_echo(struct mrt_conn *conn, const struct mrt_pkt *pkt)
{
	struct mrt_ports *ports = &conn->ports;

	if (pkt->echo.id >= ports->count)
		return;
	mrt_grade_answered(conn, pkt->echo.id, (u32)conn->now - pkt->timestamp);
	ports->unproven &= ~BIT_ULL(pkt->echo.id);
	if (!(ports->silent & BIT_ULL(pkt->echo.id)))
		return;
	ports->silent &= ~BIT_ULL(pkt->echo.id);
	ports->suspect &= ~BIT_ULL(pkt->echo.id);
	mrt_ports_place_flows(conn);
}
