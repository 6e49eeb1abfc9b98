// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB

#include <arpa/inet.h>
#include <fcntl.h>
#include <grp.h>

#include "pair.h"
#include "require.h"
#include "work.h"

#define NOBODY		65534
#define RD_ATOMIC	16

static union ibv_gid gid_of(const struct host *host, bool ipv6)
{
	union ibv_gid gid;
	char text[64];

	snprintf(text, sizeof(text), "%s%s", ipv6 ? "" : "::ffff:", ipv6 ? host->ip6 : host->ip4);
	require(inet_pton(AF_INET6, text, &gid) == 1);
	return gid;
}

/* ib_core fills a new device's table in its own time. */
static int await_gid_index(struct ibv_context *context, const union ibv_gid *gid)
{
	struct patience patience = { .what = "a GID" };
	struct ibv_gid_entry entry;

	for (;;) {
		for (int index = 0; index < 8; index++)
			if (!ibv_query_gid_ex(context, 1, index, &entry, 0) &&
			    !memcmp(&entry.gid, gid, sizeof(*gid)))
				return index;
		keep_waiting(&patience);
	}
}

static void end_open(struct end *end, const struct host *host, const struct config *config,
		     const struct end *peer)
{
	*end = (struct end){ .host = host, .config = config, .peer = peer };

	end->context = ibv_open_device(host_device(host));
	require(end->context);
	end->gid = gid_of(host, config->ipv6);
	end->gid_index = await_gid_index(end->context, &end->gid);

	end->pd = ibv_alloc_pd(end->context);
	end->channel = ibv_create_comp_channel(end->context);
	require(end->pd && end->channel);
	end->send_cq = ibv_create_cq(end->context, CQ_ENTRIES, end, end->channel, 0);
	end->recv_cq = ibv_create_cq(end->context, CQ_ENTRIES, end, end->channel, 0);
	require(end->send_cq && end->recv_cq);

	require(!fcntl(end->context->async_fd, F_SETFL, O_NONBLOCK));
	require(!fcntl(end->channel->fd, F_SETFL, O_NONBLOCK));
}

void pair_open(struct pair *pair, struct config config)
{
	config.hosts[0] = config.hosts[0] ?: &lab_hosts[0];
	config.hosts[1] = config.hosts[1] ?: config.same_host ? config.hosts[0] : &lab_hosts[1];
	config.type = config.type ?: IBV_QPT_RC;
	config.mtu = config.mtu ?: IBV_MTU_4096;
	config.depth = config.depth ?: DEFAULT_DEPTH;
	config.rnr_retry = config.rnr_retry ?: 7;
	pair->config = config;

	lab_set_faults(config.lossy);
	end_open(&pair->a, config.hosts[0], &pair->config, &pair->b);
	end_open(&pair->b, config.hosts[1], &pair->config, &pair->a);
}

struct ibv_qp_init_attr_ex qp_attr_for(const struct end *end)
{
	const struct config *config = end->config;

	return (struct ibv_qp_init_attr_ex){
		.send_cq = end->send_cq,
		.recv_cq = end->recv_cq,
		.srq = end->srq,
		.cap = { config->depth, config->depth, MAX_SGE, MAX_SGE, MAX_INLINE },
		.qp_type = config->type,
		.comp_mask = IBV_QP_INIT_ATTR_PD |
			     (config->send_ops ? IBV_QP_INIT_ATTR_SEND_OPS_FLAGS : 0),
		.pd = end->pd,
		.send_ops_flags = config->send_ops,
	};
}

struct ibv_qp *end_create_qp(const struct end *end)
{
	struct ibv_qp_init_attr_ex attr = qp_attr_for(end);
	struct metarocedv_qp_init_attr dv_attr = {
		.flags = end->config->dv_flags,
		.num_settings = !!end->config->setting.name,
		.settings = &end->config->setting,
		.profile = end->config->profile,
	};
	struct ibv_qp *qp;

	if (dv_attr.flags || dv_attr.num_settings || dv_attr.profile)
		qp = metarocedv_create_qp(end->context, &attr, &dv_attr);
	else
		qp = ibv_create_qp_ex(end->context, &attr);
	require(qp);
	return qp;
}

void pair_create_qps(struct pair *pair)
{
	pair->a.qp = end_create_qp(&pair->a);
	pair->b.qp = end_create_qp(&pair->b);
}

struct ibv_ah_attr peer_address(const struct end *end)
{
	return (struct ibv_ah_attr){
		.grh = { .dgid = end->peer->gid, .sgid_index = end->gid_index, .hop_limit = 64 },
		.is_global = 1,
		.port_num = 1,
	};
}

static int mask_for(const struct end *end, int rc_mask, int ud_mask)
{
	return IBV_QP_STATE | (end->qp->qp_type == IBV_QPT_UD ? ud_mask : rc_mask);
}

void end_to_init(const struct end *end)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT,
		.qp_access_flags = ACCESS_REMOTE & ~end->config->denied,
		.qkey = QKEY,
		.port_num = 1,
	};
	int mask = mask_for(end, IBV_QP_ACCESS_FLAGS, IBV_QP_QKEY);

	must(ibv_modify_qp(end->qp, &attr, mask | IBV_QP_PKEY_INDEX | IBV_QP_PORT));
}

int try_rtr(const struct end *end)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_RTR,
		.ah_attr = peer_address(end),
		.path_mtu = end->config->mtu,
		.dest_qp_num = end->peer->qp->qp_num,
		.rq_psn = end->config->psn,
		.max_dest_rd_atomic = RD_ATOMIC,
		.min_rnr_timer = 12,
	};
	int mask = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
		   IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;

	return ibv_modify_qp(end->qp, &attr, mask_for(end, mask, 0));
}

void end_to_rtr(const struct end *end)
{
	must(try_rtr(end));
}

void end_to_rts(const struct end *end)
{
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_RTS,
		.sq_psn = end->config->psn,
		.timeout = 14,
		.retry_cnt = 7,
		.rnr_retry = end->config->rnr_retry,
		.max_rd_atomic = RD_ATOMIC,
	};
	int mask = IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;

	must(ibv_modify_qp(end->qp, &attr, mask_for(end, mask, 0) | IBV_QP_SQ_PSN));
}

static void end_connect(const struct end *end)
{
	end_to_init(end);
	end_to_rtr(end);
	end_to_rts(end);
}

void pair_connect(struct pair *pair)
{
	end_connect(&pair->a);
	end_connect(&pair->b);
}

void pair_up(struct pair *pair, struct config config)
{
	pair_open(pair, config);
	pair_create_qps(pair);
	pair_connect(pair);
}

void pair_add_connection(struct pair *copy, const struct pair *pair)
{
	*copy = *pair;
	copy->a.peer = &copy->b;
	copy->b.peer = &copy->a;
	pair_create_qps(copy);
	pair_connect(copy);
}

static void end_close(struct end *end)
{
	require(cq_is_empty(end->send_cq));
	require(cq_is_empty(end->recv_cq));
	must(ibv_close_device(end->context));
}

void pair_close(struct pair *pair)
{
	require(pair->a.context);
	end_close(&pair->a);
	end_close(&pair->b);
	require(memory_as_expected());
}

int move_qp(struct ibv_qp *qp, enum ibv_qp_state state)
{
	struct ibv_qp_attr attr = { .qp_state = state };

	return ibv_modify_qp(qp, &attr, IBV_QP_STATE);
}

enum ibv_qp_state qp_state(struct ibv_qp *qp)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	must(ibv_query_qp(qp, &attr, IBV_QP_STATE, &init));
	return attr.qp_state;
}

void await_qp_state(struct ibv_qp *qp, enum ibv_qp_state state)
{
	struct patience patience = { .what = "a QP to change state" };

	while (qp_state(qp) != state)
		keep_waiting(&patience);
}

static bool take_event(const struct end *end, struct ibv_async_event *event)
{
	if (ibv_get_async_event(end->context, event)) {
		require(errno == EAGAIN);
		return false;
	}
	ibv_ack_async_event(event);
	return true;
}

struct ibv_async_event await_event(const struct end *end, enum ibv_event_type type)
{
	struct patience patience = { .what = ibv_event_type_str(type) };
	struct ibv_async_event event;

	while (!take_event(end, &event) || event.event_type != type)
		keep_waiting(&patience);
	return event;
}

unsigned int count_pending_events(const struct end *end, enum ibv_event_type type)
{
	struct ibv_async_event event;
	unsigned int count = 0;

	while (take_event(end, &event))
		count += event.event_type == type;
	return count;
}

/* Leaving uid 0 drops every capability. The lab must already be as the test wants it. */
void become_unprivileged(void)
{
	/* The devices inside this process are an ordinary user's already. */
	if (!lab_in_process())
		require(!setgroups(0, NULL) && !setgid(NOBODY) && !setuid(NOBODY));
}
