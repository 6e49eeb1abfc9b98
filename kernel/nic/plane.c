// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A plane's counters, round trip and health.
 *
 * A plane is degraded once it has had to resend a twelfth of its packets in three spells in a
 * row, or while some connection shuns it (transport/grade.c). It is healthy again after a spell
 * almost without loss, or after a run of the operator's echoes that were all answered.
 *
 * All connections write here without a lock. A race costs one sample of an estimate.
 */
#include "device.h"

#define SPELL_PACKETS	64
#define SPELL_NS	(100 * NSEC_PER_MSEC)	/* so that one stall of a host is one strike */
#define BAD_SHARE	12
#define GOOD_SHARE	48
#define STRIKES		3
#define GOOD_ECHOES	48

/* Clears a plane's counters and health, before its number goes to another netdev. */
void mrn_plane_renew(struct mrn_device *dev, u8 plane)
{
	struct mrn_plane *own = &dev->planes[plane];
	u32 i;

	for (i = 0; i < MRN_NUM_PLANE_COUNTERS; i++)
		atomic64_set(&own->counters[i], 0);
	atomic64_set(&own->spell, 0);
	WRITE_ONCE(own->rtt, 0);
	WRITE_ONCE(own->strikes, 0);
	clear_bit(plane, &dev->silent_planes);
	clear_bit(plane, &dev->degraded_planes);
}

void mrn_plane_read(struct mrn_device *dev, u8 plane, struct mrn_plane_totals *totals)
{
	u32 i;

	for (i = 0; i < MRN_NUM_PLANE_COUNTERS; i++)
		totals->counters[i] = atomic64_read(&dev->planes[plane].counters[i]);
	totals->rtt = READ_ONCE(dev->planes[plane].rtt);
	totals->silent = READ_ONCE(dev->silent_planes) & BIT(plane);
	totals->degraded = READ_ONCE(dev->degraded_planes) & BIT(plane);
}

void mrn_plane_measure(struct mrn_plane *plane, u32 rtt)
{
	u32 old = READ_ONCE(plane->rtt);

	WRITE_ONCE(plane->rtt, old ? old - old / 8 + rtt / 8 : rtt);
}

void mrn_plane_set_degraded(struct mrn_device *dev, u8 plane, bool degraded)
{
	if (degraded)
		WRITE_ONCE(dev->planes[plane].echoes, 0);
	if (degraded == !!(READ_ONCE(dev->degraded_planes) & BIT(plane)))
		return;
	if (degraded ? !test_and_set_bit(plane, &dev->degraded_planes) :
		       test_and_clear_bit(plane, &dev->degraded_planes))
		mrn_host_health_changed(dev);
}

/* @sent packets have left for a peer that answers, and @resent of them replace lost ones. */
void mrn_plane_judge(struct mrn_device *dev, u8 plane, u32 sent, u32 resent, u64 now)
{
	struct mrn_plane *own = &dev->planes[plane];
	u64 spell, more = (u64)resent << 32 | sent;
	u32 strikes = READ_ONCE(own->strikes);

	/* While all is well, a spell starts only with a loss. */
	if (likely(!resent && !strikes && !atomic64_read(&own->spell) &&
		   !READ_ONCE(dev->degraded_planes)))
		return;
	spell = atomic64_fetch_add(more, &own->spell) + more;
	sent = spell;
	resent = spell >> 32;
	if (sent < SPELL_PACKETS ||
	    (resent && now < (u64)atomic64_read(&own->spell_start) + SPELL_NS) ||
	    atomic64_cmpxchg(&own->spell, spell, 0) != spell)
		return;

	atomic64_set(&own->spell_start, now);
	strikes = resent >= sent / BAD_SHARE ? min(strikes + 1, (u32)STRIKES) : 0;
	WRITE_ONCE(own->strikes, strikes);
	if (strikes == STRIKES || resent <= sent / GOOD_SHARE)
		mrn_plane_set_degraded(dev, plane, strikes);
}

/*
 * Notes the result of an operator's echo, with an @rtt of 0 for no answer. That does not degrade
 * the plane, because the address may not exist.
 */
void mrn_plane_echoed(struct mrn_device *dev, u8 plane, u64 rtt)
{
	struct mrn_plane *own = &dev->planes[plane];
	u32 echoes = rtt ? READ_ONCE(own->echoes) + 1 : 0;

	WRITE_ONCE(own->echoes, echoes % GOOD_ECHOES);
	if (rtt)
		mrn_plane_measure(own, min_t(u64, rtt, U32_MAX));
	if (echoes == GOOD_ECHOES)
		mrn_plane_set_degraded(dev, plane, false);
}
