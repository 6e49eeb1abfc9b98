// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Shunning a pair of ports that works, but much worse than the others.
 *
 * A message completes with its last packet. So a pair that loses many packets, or takes
 * far longer, can cost a connection more than the bandwidth that it adds.
 *
 *	          worse than the best other pair, in three spells in a row
 *	IN USE -----------------------------------------------------------> SHUNNED
 *	       <------------- a trial shows it about as good ---------------
 *
 * A spell is a few dozen packets and at least a round trip. In a trial, echo requests
 * take the place of data, so nothing waits for them.
 *
 * The pair's quickest packet is compared with the others' usual round trip. While the
 * connection keeps queues on those, a longer pair so stays in use: it delays nothing.
 *
 * If a pair passes its first trial, the loss or the delay came from our own load. It is then
 * pardoned: not judged for a time, which doubles if that happens again.
 */
#include "internal.h"

#define SPELL_PACKETS	32
#define SPELL_ACKS	4
#define STRIKES		3

/* Shares of packets that were sent again are in parts of this. */
#define ALL		1024
#define BAD_LOSS	(ALL / 12)
#define LOSS_FACTOR	4
#define BAD_RTT_FACTOR	3
#define FAIR_RTT_FACTOR	2

#define TRIAL_STEPS	4
#define PROBES_IN_STEP	8
#define TRIAL_PROBES	(TRIAL_STEPS * PROBES_IN_STEP)
#define MAX_DOUBLINGS	4
#define PARDON_TRIALS	16	/* the first pardon lasts as long as so many trials */

/* A pair that carries no data is probed so many times at most, to learn its round trip. */
#define MAX_SURVEYS	3

struct mrt_grade {
	u64 spell_start;
	u64 pardoned_until;
	u32 srtt;		/* 0 before the first sample */
	u32 least_rtt;		/* in this spell or trial, or 0 */
	u32 packets;		/* in this spell, with those resent; in a trial, the answers */
	u32 resent;
	u32 acks;
	u16 loss;		/* over several spells */
	u8 strikes;
	u8 pardons;
	u8 surveys;
	bool failed_trial;
};

/* The least loss and the least round trip among the other pairs that are in use. */
struct standard {
	u32 loss;
	u32 srtt;
};

static bool is_far_lossier(u32 loss, u32 than)
{
	return loss >= BAD_LOSS && loss > LOSS_FACTOR * than;
}

static u32 loss_in_spell(const struct mrt_grade *grade)
{
	return div_u64((u64)grade->resent * ALL, grade->packets ?: 1);
}

static struct standard standard_for(const struct mrt_conn *conn, u32 pair)
{
	u32 own_loss = conn->ports.grades[pair].loss;
	struct standard best = { ALL, U32_MAX };
	u32 i;

	for (i = 0; i < conn->ports.count; i++) {
		const struct mrt_grade *other = &conn->ports.grades[i];

		if (i == pair || !(conn->ports.usable & BIT_ULL(i)))
			continue;
		best.loss = min_t(u32, best.loss, other->loss);
		/* Loss keeps a pair's window small, so it lacks the queue that good pairs have. */
		if (!is_far_lossier(max_t(u32, other->loss, loss_in_spell(other)), own_loss))
			best.srtt = min(best.srtt, other->srtt ?: U32_MAX);
	}
	return best;
}

static void restart_count(const struct mrt_conn *conn, struct mrt_grade *grade)
{
	grade->spell_start = conn->now;
	grade->least_rtt = 0;
	grade->packets = 0;
	grade->resent = 0;
	grade->acks = 0;
}

static void note_rtt(struct mrt_grade *grade, u32 rtt)
{
	grade->srtt = grade->srtt ? grade->srtt - grade->srtt / 8 + rtt / 8 : rtt;
	grade->least_rtt = min(grade->least_rtt ?: U32_MAX, rtt);
}

/* Short messages may all take one flow, which leaves nothing to compare its pair with. */
static void survey_idle_pairs(struct mrt_conn *conn)
{
	u32 i;

	for (i = 0; i < conn->ports.count; i++) {
		struct mrt_grade *grade = &conn->ports.grades[i];

		if (grade->srtt || grade->surveys == MAX_SURVEYS ||
		    !(conn->ports.usable & BIT_ULL(i)))
			continue;
		grade->surveys++;
		mrt_ports_probe(conn, i);
	}
}

static void shun_pair(struct mrt_conn *conn, u32 pair)
{
	struct mrt_ports *ports = &conn->ports;

	ports->grades[pair].strikes = 0;
	ports->grades[pair].failed_trial = false;
	ports->shunned |= BIT_ULL(pair);
	ports->trial_step = 0;
	ports->trials = 0;
	/* The first trial waits until our own packets have left the pair's queue. */
	ports->trial_at = conn->now + 2ULL * ports->grades[pair].srtt;
	mrt_ports_place_flows(conn);
}

static void end_spell(struct mrt_conn *conn, u32 pair)
{
	struct mrt_grade *grade = &conn->ports.grades[pair];
	u32 loss = loss_in_spell(grade);
	struct standard best = standard_for(conn, pair);
	bool bad = is_far_lossier(loss, best.loss) ||
		   grade->least_rtt / BAD_RTT_FACTOR > best.srtt;

	grade->loss = (3 * grade->loss + loss) / 4;
	grade->strikes = bad && conn->now >= grade->pardoned_until ? grade->strikes + 1 : 0;
	restart_count(conn, grade);
	if (best.srtt == U32_MAX)
		survey_idle_pairs(conn);
	if (grade->strikes == STRIKES)
		shun_pair(conn, pair);
}

/* An ack with a round trip of @rtt has delivered @acked packets, for which @resent were copies. */
void mrt_grade_acked(struct mrt_conn *conn, u32 pair, u32 acked, u32 resent, u32 rtt)
{
	struct mrt_ports *ports = &conn->ports;
	struct mrt_grade *grade;

	if (!conn->cfg.shun_ports || (ports->shunned & BIT_ULL(pair)))
		return;
	if (unlikely(!ports->grades)) {
		u32 most = conn->pairs ? conn->num_pairs : MRT_MAX_PORTS;

		ports->grades = mrt_alloc(conn, most * sizeof(*ports->grades));
		if (!ports->grades)
			return;
	}
	grade = &ports->grades[pair];
	note_rtt(grade, rtt);
	grade->packets += acked + resent;
	grade->resent += resent;
	grade->acks++;
	if (grade->packets >= SPELL_PACKETS && grade->acks >= SPELL_ACKS &&
	    conn->now - grade->spell_start >= grade->least_rtt)
		end_spell(conn, pair);
}

/* A probe on @pair has been answered. */
void mrt_grade_answered(struct mrt_conn *conn, u32 pair, u32 rtt)
{
	struct mrt_grade *grade;

	if (!conn->ports.grades)
		return;
	grade = &conn->ports.grades[pair];
	note_rtt(grade, rtt ?: 1);
	grade->packets += !!(conn->ports.shunned & BIT_ULL(pair));
}

/* A trial may lose a few probes: more if the other pairs lose packets too. */
static bool passes_trial(const struct mrt_conn *conn, u32 pair)
{
	const struct mrt_grade *grade = &conn->ports.grades[pair];
	struct standard best = standard_for(conn, pair);
	u32 excused = 1 + LOSS_FACTOR * best.loss * TRIAL_PROBES / ALL;

	return grade->packets && grade->packets + excused >= TRIAL_PROBES &&
	       grade->least_rtt / FAIR_RTT_FACTOR <= best.srtt;
}

static void end_trial(struct mrt_conn *conn, u32 pair, u64 interval)
{
	struct mrt_grade *grade = &conn->ports.grades[pair];

	if (!passes_trial(conn, pair)) {
		grade->failed_trial = true;
		mrt_notify(conn, MRT_EVENT_DEGRADED, NULL, pair);
		return;
	}
	if (grade->failed_trial) {
		grade->pardons = 0;
		mrt_notify(conn, MRT_EVENT_RESTORED, NULL, pair);
	} else {
		grade->pardoned_until = conn->now +
					(PARDON_TRIALS * TRIAL_STEPS * interval << grade->pardons);
		grade->pardons += grade->pardons < MAX_DOUBLINGS;
	}
	grade->loss = 0;
	restart_count(conn, grade);
	conn->ports.shunned &= ~BIT_ULL(pair);
}

/* Takes the trial of all shunned pairs one step further. Steps are @interval apart. */
void mrt_grade_try_shunned(struct mrt_conn *conn, u64 interval)
{
	struct mrt_ports *ports = &conn->ports;
	u32 i, n;

	for (i = 0; i < ports->count; i++) {
		if (!(ports->shunned & BIT_ULL(i)))
			continue;
		if (!ports->trial_step)
			restart_count(conn, &ports->grades[i]);
		if (ports->trial_step == TRIAL_STEPS)
			end_trial(conn, i, interval);
		else
			for (n = 0; n < PROBES_IN_STEP; n++)
				mrt_ports_probe(conn, i);
	}
	ports->trial_at = conn->now + interval;
	if (ports->trial_step++ < TRIAL_STEPS)
		return;
	ports->trial_step = 0;
	ports->trial_at = conn->now + (interval << ports->trials);
	ports->trials += ports->trials < MAX_DOUBLINGS;
	mrt_ports_place_flows(conn);
}
