// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * How the two ends of a connection under PSP agree on a session.
 *
 * Programs exchange only QP numbers and PSNs, and may use the same ones again. So each life of a
 * connection draws a token, and takes only packets that have it in their SPI. What was recorded
 * in an earlier life is then useless. The ends learn each other's tokens from greetings, and
 * believe one only if it repeats their own:
 *
 *	A: my token is a; please answer
 *	B: my token is b, yours is a; please answer	A takes b
 *	A: my token is a, yours is b			B takes a
 *
 * The peer may have been reset since it answered. So a later greeting can replace a session
 * until that is settled, by the first packet that arrives under it.
 *
 * Within one life, the transport drops a replayed packet as a duplicate until its flow's FSNs
 * wrap. By then the packet's IV is too far behind, and it is dropped here.
 */
#include "conn.h"

/* A greeting is an echo request with this payload. */
struct greeting {
	u8 magic[4];
	__be32 flags;
	__be32 own_token;
	__be32 peer_token;	/* or 0 */
	__be32 next_iv[2];
};

#define MAGIC		"PSP1"
#define PLEASE_ANSWER	1

/* How far an IV may be from the peer's highest. Behind, that is half of a flow's FSNs. */
#define MOST_BEHIND	SZ_32K
#define MOST_AHEAD	BIT_ULL(32)

#define REPEAT_NS	(2 * NSEC_PER_MSEC)
#define WAIT_NS		(100 * NSEC_PER_MSEC)

u32 mrn_token_draw(void)
{
	u32 token;

	do {
		get_random_bytes(&token, sizeof(token));
		token &= MRN_TOKEN_MASK;
	} while (!token);
	return token;
}

static bool read_greeting(const struct mrt_pkt *pkt, struct mrt_payload payload,
			  struct greeting *greeting)
{
	if (pkt->opcode != MRT_OP_CONTROL || pkt->echo.type != MRT_ECHO_REQUEST ||
	    pkt->len != sizeof(*greeting))
		return false;
	mrt_payload_copy(&payload, greeting, sizeof(*greeting));
	return !memcmp(greeting->magic, MAGIC, sizeof(greeting->magic)) &&
	       be32_to_cpu(greeting->own_token) - 1 < MRN_TOKEN_MASK;
}

static void send_greeting(struct mrn_conn *conn, u8 plane, const struct mrn_route *route,
			  u32 peer_token, u32 flags)
{
	const struct mrn_handshake *handshake = &conn->handshake;
	struct greeting greeting = {
		.flags = cpu_to_be32(flags),
		.own_token = cpu_to_be32(handshake->token),
		.peer_token = cpu_to_be32(peer_token),
		.next_iv = {
			cpu_to_be32(handshake->next_iv >> 32), cpu_to_be32(handshake->next_iv),
		},
	};
	const struct mrt_piece piece = { (const u8 *)&greeting, sizeof(greeting) };
	struct mrn_device *dev = conn->engine.dev;
	struct mrt_pkt pkt = mrn_echo_request(dev, conn->transport.peer_qpn, sizeof(greeting), 0,
					      conn->engine.now);

	memcpy(greeting.magic, MAGIC, sizeof(greeting.magic));
	pkt.src_qp = conn->engine.qpn;
	pkt.echo.id = 0;
	mrn_send_alone(dev, plane, route, &pkt, &(struct mrt_payload){ &piece });
}

/*
 * Sends a greeting, at most once in REPEAT_NS. Each takes the next pair of ports, so that one
 * dead plane cannot block the handshake.
 */
void mrn_handshake_retry(struct mrn_conn *conn)
{
	struct mrn_handshake *handshake = &conn->handshake;
	const struct mrt_conn *transport = &conn->transport;
	struct mrn_device *dev = conn->engine.dev;
	u32 pairs = transport->pairs ? transport->num_pairs : mrn_num_planes(dev);
	u8 pair = handshake->greetings % pairs;

	if (handshake->greeted_at && conn->engine.now < handshake->greeted_at + REPEAT_NS)
		return;
	handshake->greeted_at = conn->engine.now;
	handshake->greetings++;
	send_greeting(conn, mrn_plane_or_other(dev, mrn_conn_plane(conn, pair), pair),
		      mrn_conn_route(conn, pair), 0, PLEASE_ANSWER);
}

void mrn_handshake_begin(struct mrn_conn *conn)
{
	struct mrn_handshake *handshake = &conn->handshake;

	WRITE_ONCE(handshake->token, mrn_token_draw());
	get_random_bytes(&handshake->next_iv, sizeof(handshake->next_iv));
	handshake->next_iv &= ~MRN_IV_LONE;
	mrn_handshake_retry(conn);
}

static void replace_session(struct mrn_conn *conn, struct mrn_session *session)
{
	struct mrn_session *old = conn->handshake.session;

	/* Pairs with find_cipher() in psp.c. */
	smp_store_release(&conn->handshake.session, session);
	if (old)
		mrn_session_end(conn->engine.dev, old);
}

void mrn_handshake_end(struct mrn_conn *conn)
{
	struct mrn_handshake *handshake = &conn->handshake;

	replace_session(conn, NULL);
	WRITE_ONCE(handshake->token, 0);
	handshake->wait_until = 0;
	handshake->greeted_at = 0;
	WRITE_ONCE(handshake->settled, false);
}

/*
 * May the transport send data? Without a session it waits for WAIT_NS. After that it may, and
 * its frames are dropped, so that its timeouts run and fail a connection to a dead peer.
 */
bool mrn_handshake_lets_send(struct mrn_conn *conn)
{
	struct mrn_handshake *handshake = &conn->handshake;

	if (handshake->session)
		return true;
	if (!handshake->wait_until)
		handshake->wait_until = conn->engine.now + WAIT_NS;
	mrn_handshake_retry(conn);
	return conn->engine.now >= handshake->wait_until;
}

/*
 * Chooses @frame's key and IV. A closed connection sends its NAKs alone. An open one without a
 * session leaves the frame with no key, and mrn_psp_encrypt() then has it dropped.
 */
void mrn_handshake_stamp(struct mrn_conn *conn, struct mrn_frame *frame)
{
	struct mrn_handshake *handshake = &conn->handshake;

	if (likely(handshake->session)) {
		frame->keyring = &handshake->session->out;
		frame->iv = handshake->next_iv++ & ~MRN_IV_LONE;
	} else if (!handshake->token) {
		mrn_psp_stamp_alone(frame);
	}
}

/*
 * If the authentic @packet is a greeting that would give its connection a session, creates that
 * session. This may sleep, so it cannot wait until the connection is locked.
 */
struct mrn_session *mrn_greeting_prepare(struct mrn_device *dev, const u8 *packet, u32 len,
					 u8 version)
{
	const struct mrt_piece piece = { packet, len };
	struct greeting greeting;
	struct mrn_conn *conn;
	struct mrt_pkt pkt;
	int offset = mrt_parse(&pkt, packet, len);
	bool wanted;

	if (offset < 0 || !read_greeting(&pkt, (struct mrt_payload){ &piece, offset }, &greeting))
		return NULL;
	mrn_host_enter();
	conn = mrn_conn_find(dev, pkt.dest_qp);
	wanted = conn && greeting.peer_token &&
		 be32_to_cpu(greeting.peer_token) == READ_ONCE(conn->handshake.token) &&
		 !READ_ONCE(conn->handshake.settled);
	mrn_host_leave();
	return wanted ? mrn_session_create(dev, be32_to_cpu(greeting.peer_token), version,
					   be32_to_cpu(greeting.own_token)) : NULL;
}

/* Is this our own greeting, played back to us? That is right only for a QP in loopback. */
static bool is_reflection(const struct mrn_conn *conn, u32 token)
{
	return token == conn->handshake.token &&
	       !ipv6_addr_equal(&conn->routes->src, &conn->routes->dst);
}

static void take_greeting(struct mrn_conn *conn, const struct mrn_arrival *arrival,
			  const struct greeting *greeting)
{
	struct mrn_handshake *handshake = &conn->handshake;
	u32 token = be32_to_cpu(greeting->own_token);
	/* Answer by one of the connection's own routes: the source address may be forged. */
	const struct mrn_route *route = mrn_conn_route_back(conn, &arrival->back) ?: conn->routes;
	struct mrn_held *held = arrival->held;

	if (is_reflection(conn, token))
		return;
	if (be32_to_cpu(greeting->peer_token) != handshake->token) {
		/* An answer to an earlier life would be answered in turn, without end. */
		if (!greeting->peer_token)
			send_greeting(conn, arrival->plane, route, token, PLEASE_ANSWER);
		return;
	}
	if (!handshake->settled && held && held->offer) {
		replace_session(conn, held->offer);
		held->offer = NULL;
		handshake->highest_iv = (u64)be32_to_cpu(greeting->next_iv[0]) << 32 |
					be32_to_cpu(greeting->next_iv[1]);
	}
	if (be32_to_cpu(greeting->flags) & PLEASE_ANSWER)
		send_greeting(conn, arrival->plane, route, token, 0);
}

/* IVs count modulo 2^63. */
static s64 iv_distance(u64 from, u64 to)
{
	return (s64)((to - from) << 1) / 2;
}

/* Is a packet of this life of the connection, and too recent to be a harmful replay? */
bool mrn_handshake_is_fresh(const struct mrn_conn *conn, const struct mrn_seal *seal)
{
	const struct mrn_handshake *handshake = &conn->handshake;
	s64 ahead = iv_distance(handshake->highest_iv, seal->iv);

	return handshake->session && (seal->spi & MRN_TOKEN_MASK) == handshake->token &&
	       ahead >= -MOST_BEHIND && ahead <= (s64)MOST_AHEAD;
}

/*
 * Echoes and HRNRs can come from a peer that has no connection, and so no session. A replay of
 * one places no data and completes no request.
 */
static bool needs_no_session(const struct mrt_pkt *pkt)
{
	return pkt->opcode == MRT_OP_CONTROL ||
	       (pkt->opcode == MRT_OP_ACK && mrt_is_hrnr(pkt->ack.status));
}

/* Takes an authentic packet for an open connection. True if the transport should get it. */
bool mrn_handshake_admits(struct mrn_conn *conn, const struct mrn_arrival *arrival,
			  const struct mrt_pkt *pkt, struct mrt_payload payload,
			  const struct mrn_seal *seal)
{
	struct mrn_handshake *handshake = &conn->handshake;
	struct greeting greeting;

	if (unlikely(read_greeting(pkt, payload, &greeting))) {
		if (pkt->src_qp == conn->transport.peer_qpn)
			take_greeting(conn, arrival, &greeting);
		return false;
	}
	if (likely(mrn_handshake_is_fresh(conn, seal))) {
		if (iv_distance(handshake->highest_iv, seal->iv) > 0)
			handshake->highest_iv = seal->iv;
		if (unlikely(!handshake->settled))
			WRITE_ONCE(handshake->settled, true);
		return true;
	}
	if (needs_no_session(pkt))
		return true;
	mrn_count(conn->engine.dev, MRN_C_RX_PSP_STALE);
	/* An unsettled session may be with the peer's former life, at either end. */
	if (!handshake->settled)
		mrn_handshake_retry(conn);
	return false;
}

bool mrn_is_greeting(const struct mrt_pkt *pkt, struct mrt_payload payload)
{
	struct greeting greeting;

	return read_greeting(pkt, payload, &greeting);
}
