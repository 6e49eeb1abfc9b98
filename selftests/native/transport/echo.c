// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The answer to an echo request (section 8.7.1). */
#include "lib/fixture.h"

static struct mrt_pkt echo(struct mrt_conn *about, u8 tag, u16 flow)
{
	struct mrt_config cfg = conn.cfg;
	struct mrt_pkt reply, request = {
		.opcode = MRT_OP_CONTROL, .dest_qp = OUR_QPN, .src_qp = 0xabcdef01,
		.tag = tag, .flow = flow, .timestamp = 1234, .len = 100, .entropy = 0xc005,
		.echo = { .type = MRT_ECHO_REQUEST, .id = 0xbeef, .flows = 3 },
	};

	cfg.rx_flows = 200;
	mrt_reply_echo(&cfg, about, &request, &reply);
	return reply;
}

TEST_F(unit, response_mirrors_the_request)
{
	struct mrt_pkt reply = echo(&conn, 2, 5);

	EXPECT_EQ(MRT_OP_CONTROL, reply.opcode);
	EXPECT_EQ(1, reply.echo.type);
	EXPECT_EQ(0xabcdef01, reply.dest_qp);
	EXPECT_EQ(OUR_QPN, reply.src_qp);
	EXPECT_EQ(0xbeef, reply.echo.id);
	EXPECT_EQ(2, reply.tag);
	EXPECT_EQ(5, reply.flow);
	EXPECT_EQ(1234, reply.timestamp);
	EXPECT_EQ(100, reply.len);
	EXPECT_EQ(0xc005, reply.entropy);
}

/* Table 8.6 */
TEST_F(unit, error_state_names_what_is_missing)
{
	host_open();
	EXPECT_EQ(0, echo(&conn, 3, 63).echo.error);
	EXPECT_EQ(1, echo(NULL, 0, 0).echo.error);
	EXPECT_EQ(3, echo(&conn, NUM_TAGS, 0).echo.error);
	EXPECT_EQ(6, echo(&conn, 0, 64).echo.error);
}

TEST_F(unit, flow_count_is_what_the_qp_or_else_the_device_receives)
{
	EXPECT_EQ(64, echo(&conn, 0, 0).echo.flows);
	EXPECT_EQ(200, echo(NULL, 0, 0).echo.flows);
}

TEST_HARNESS_MAIN
