// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Two tags on one connection: a Send that waits for a receive on tag 0 does not
 * hold up a Send on tag 1. Both ends are in this process.
 *
 *	cc tags.c -o tags $(pkg-config --cflags --libs libmetaroce)
 *	./tags DEVICE GID-INDEX
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include <infiniband/metarocedv.h>

static struct ibv_context *context;
static struct ibv_pd *pd;
static struct ibv_cq *cq;

static void must(int error, const char *what)
{
	if (error)
		errx(1, "cannot %s: %s", what, strerror(error));
}

static void *need(void *object, const char *what)
{
	if (!object)
		err(1, "cannot %s", what);
	return object;
}

static struct ibv_context *open_device(const char *name)
{
	struct ibv_device **device = need(ibv_get_device_list(NULL), "list the devices");

	for (; *device; device++)
		if (!strcmp(ibv_get_device_name(*device), name) && metarocedv_is_supported(*device))
			return need(ibv_open_device(*device), "open the device");
	errx(1, "no Meta-RoCE device is called %s", name);
}

static void create_tags(struct ibv_qp *tags[2])
{
	const struct metarocedv_setting flows = { "tx_flows", 4 };
	const struct metarocedv_qp_init_attr dv_attr = { .num_settings = 1, .settings = &flows };
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = IBV_QPT_RC, .send_cq = cq, .recv_cq = cq,
		.cap = { .max_send_wr = 1, .max_recv_wr = 1 },
		.comp_mask = IBV_QP_INIT_ATTR_PD, .pd = pd,
	};

	tags[0] = need(metarocedv_create_qp(context, &attr, &dv_attr), "create a connection");

	attr.comp_mask |= IBV_QP_INIT_ATTR_CREATE_FLAGS;
	attr.create_flags = IBV_QP_CREATE_SOURCE_QPN;
	attr.source_qpn = metarocedv_tag_qpn(tags[0]->qp_num, 1);
	tags[1] = need(ibv_create_qp_ex(context, &attr), "create a tag");
}

/* Moves every tag of the connection. */
static void connect_to(struct ibv_qp *qp, uint32_t peer_qpn, int gid_index)
{
	struct ibv_qp_attr attr = {
		.port_num = 1, .path_mtu = IBV_MTU_1024, .dest_qp_num = peer_qpn,
		.ah_attr = { .is_global = 1, .port_num = 1, .grh.sgid_index = gid_index },
		.timeout = 14, .retry_cnt = 7, .rnr_retry = 7,
	};

	if (ibv_query_gid(context, 1, gid_index, &attr.ah_attr.grh.dgid))
		errx(1, "there is no GID %d", gid_index);
	attr.qp_state = IBV_QPS_INIT;
	must(ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
				      IBV_QP_ACCESS_FLAGS), "move to INIT");
	attr.qp_state = IBV_QPS_RTR;
	must(ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
				      IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
				      IBV_QP_MIN_RNR_TIMER), "move to RTR");
	attr.qp_state = IBV_QPS_RTS;
	must(ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_TIMEOUT |
				      IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
				      IBV_QP_MAX_QP_RD_ATOMIC), "move to RTS");
}

static void take_message(struct ibv_qp *qp)
{
	struct ibv_recv_wr wr = {}, *bad;
	struct ibv_wc wc;
	int count;

	must(ibv_post_recv(qp, &wr, &bad), "post a receive");
	do {
		count = ibv_poll_cq(cq, 1, &wc);
	} while (!count);
	if (count < 0 || wc.status)
		errx(1, "the receive failed");
	printf("received on tag %u\n", wc.qp_num >> 24);
}

int main(int argc, char **argv)
{
	struct ibv_send_wr wr = { .opcode = IBV_WR_SEND }, *bad;
	struct ibv_qp *sender[2], *receiver[2];
	int gid_index;

	if (argc != 3)
		errx(2, "usage: tags DEVICE GID-INDEX");
	gid_index = (int)strtol(argv[2], NULL, 10);
	context = open_device(argv[1]);
	pd = need(ibv_alloc_pd(context), "allocate a PD");
	cq = need(ibv_create_cq(context, 4, NULL, NULL, 0), "create a CQ");

	create_tags(sender);
	create_tags(receiver);
	connect_to(sender[0], receiver[0]->qp_num, gid_index);
	connect_to(receiver[0], sender[0]->qp_num, gid_index);

	must(ibv_post_send(sender[0], &wr, &bad), "send on tag 0");
	must(ibv_post_send(sender[1], &wr, &bad), "send on tag 1");
	take_message(receiver[1]);
	take_message(receiver[0]);
	return 0;
}
