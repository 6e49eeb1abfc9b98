// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Limiting what we queue in a plane's qdiscs, as TCP's small queues do.
 *
 * Each data sk_buff is charged to a socket of the plane's until it is freed, so the socket knows
 * how many bytes still wait. Above a limit, connections send nothing more on that plane, and
 * wait in a line (host/line.c). The limit is what the plane has lately sent in QUEUE_NS, which
 * is time enough to wake the next connection. If the qdisc drops a packet, the limit halves, and
 * stays so for CAUTION_NS.
 */
#include <net/sock.h>

#include "soft.h"

#define USUAL_LIMIT	SZ_128K
#define LEAST_LIMIT	SZ_8K
#define MOST_LIMIT	SZ_8M

#define QUEUE_NS	(2 * NSEC_PER_MSEC)
#define PERIOD_NS	(8 * NSEC_PER_MSEC)	/* over which the rate is measured */
#define CAUTION_NS	(1000 * NSEC_PER_MSEC)	/* for which a drop is remembered */

/* If no packet has been freed for this long, the queue is stuck, and the limit is waived. */
#define STUCK		HZ

static u32 queued_bytes(const struct mrs_backlog *backlog)
{
	/* Pairs with mrs_backlog_open(). */
	const struct socket *sock = smp_load_acquire(&backlog->sock);

	return sock ? sk_wmem_alloc_get(sock->sk) : 0;
}

static bool is_stuck(const struct mrs_backlog *backlog)
{
	return time_after(jiffies, READ_ONCE(backlog->moved_at) + STUCK);
}

static bool is_below_limit(struct mrh_line *line)
{
	struct mrs_backlog *backlog = container_of(line, struct mrs_backlog, line);

	return queued_bytes(backlog) < READ_ONCE(backlog->limit) || is_stuck(backlog);
}

bool mrs_has_room(struct mrv_plane *plane, struct mrn_engine *engine)
{
	struct mrs_backlog *backlog = &mrs_plane(plane)->backlog;
	struct mrh_line *line = &backlog->line;

	/* Below half the limit the link may soon fall idle, so nobody waits for a turn. */
	if (likely(queued_bytes(backlog) < READ_ONCE(backlog->limit) / 2)) {
		mrh_line_take_turn(line, engine);
		return true;
	}
	if (is_below_limit(line) && (mrh_line_take_turn(line, engine) || mrh_line_is_empty(line)))
		return true;
	mrh_line_join(line, engine);
	return false;
}

/* The stack calls this for each packet that it frees. */
static void backlog_write_space(struct sock *sk)
{
	struct mrs_backlog *backlog;

	rcu_read_lock();
	backlog = rcu_dereference_sk_user_data(sk);
	if (backlog) {
		if (time_after(jiffies, READ_ONCE(backlog->moved_at)))
			WRITE_ONCE(backlog->moved_at, jiffies);
		/* Pairs with mrh_line_join(). */
		smp_mb();
		mrh_line_advance(&backlog->line);
	}
	rcu_read_unlock();
}

static void follow_rate(struct mrs_backlog *backlog, u32 bytes)
{
	u64 now = ktime_get_ns(), since = atomic64_read(&backlog->period_start), limit;

	atomic64_add(bytes, &backlog->period_bytes);
	if (now < since + PERIOD_NS ||
	    atomic64_cmpxchg(&backlog->period_start, since, now) != since)
		return;
	limit = div64_u64(atomic64_xchg(&backlog->period_bytes, 0) * QUEUE_NS, now - since);
	if (now < atomic64_read(&backlog->cautious_until))
		return;
	WRITE_ONCE(backlog->limit, clamp_t(u64, limit, USUAL_LIMIT, MOST_LIMIT));
}

/* Charges @skb to the backlog until it is freed. mrs_backlog_open() must have succeeded. */
void mrs_backlog_add(struct mrs_backlog *backlog, struct sk_buff *skb)
{
	if (!queued_bytes(backlog))
		WRITE_ONCE(backlog->moved_at, jiffies);
	follow_rate(backlog, skb->truesize);
	skb_set_owner_w(skb, backlog->sock->sk);
}

void mrs_backlog_overflowed(struct mrs_backlog *backlog)
{
	u32 fitted = min(READ_ONCE(backlog->limit), queued_bytes(backlog));

	/* With so little of ours in it, the qdisc is full of others', or drops at random. */
	if (fitted < LEAST_LIMIT)
		return;
	atomic64_set(&backlog->cautious_until, ktime_get_ns() + CAUTION_NS);
	WRITE_ONCE(backlog->limit, max_t(u32, fitted / 2, LEAST_LIMIT));
}

void mrs_backlog_init(struct mrs_backlog *backlog)
{
	mrh_line_init(&backlog->line, is_below_limit);
	backlog->moved_at = jiffies;
	backlog->limit = USUAL_LIMIT;
}

/*
 * The socket is never bound, and only owns sk_buffs. It is set to probe the path MTU, so that
 * the stack does not hold its packets to a learnt one: see choose_skb_owner().
 */
int mrs_backlog_open(struct mrs_backlog *backlog, struct net *net)
{
	bool ipv6 = ipv6_mod_enabled();
	struct socket *sock;
	int err;

	if (backlog->sock)
		return 0;
	err = sock_create_kern(net, ipv6 ? AF_INET6 : AF_INET, SOCK_DGRAM, IPPROTO_UDP, &sock);
	if (err)
		return err;
	err = mrs_set_option(sock, SOL_IP, IP_MTU_DISCOVER, IP_PMTUDISC_PROBE);
	if (!err && ipv6)
		err = mrs_set_option(sock, SOL_IPV6, IPV6_MTU_DISCOVER, IPV6_PMTUDISC_PROBE);
	if (err) {
		sock_release(sock);
		return err;
	}
	rcu_assign_sk_user_data(sock->sk, backlog);
	backlog->stock_write_space = sock->sk->sk_write_space;
	sock->sk->sk_write_space = backlog_write_space;
	/* Pairs with queued_bytes(). */
	smp_store_release(&backlog->sock, sock);
	return 0;
}

/* Queued packets can keep the socket beyond this module's life, so its callback is restored. */
void mrs_backlog_close(struct mrs_backlog *backlog)
{
	if (!backlog->sock)
		return;
	WRITE_ONCE(backlog->sock->sk->sk_write_space, backlog->stock_write_space);
	rcu_assign_sk_user_data(backlog->sock->sk, NULL);
	sock_release(backlog->sock);
}
