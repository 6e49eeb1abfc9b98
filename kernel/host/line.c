// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Lines, in which engines wait for room in a queue that they share.
 *
 * An engine that gets acks asks for room far more often than one that waits for it, and
 * would take all. So those that were refused are called in order, one whenever there is
 * room. The end of a called engine's turn calls the next, in case it sent nothing.
 *
 * An engine is in one line at most. Refused elsewhere meanwhile, it asks there again
 * on its next turn.
 */
#include "host.h"

void mrh_line_init(struct mrh_line *line, bool (*is_ready)(struct mrh_line *line))
{
	spin_lock_init(&line->lock);
	INIT_LIST_HEAD(&line->engines);
	line->is_ready = is_ready;
}

bool mrh_line_is_empty(const struct mrh_line *line)
{
	return list_empty(&line->engines);
}

/* True once, after @line has called @engine. */
bool mrh_line_take_turn(struct mrh_line *line, struct mrn_engine *engine)
{
	struct mrn_host_engine *host = engine->host;

	lockdep_assert_held(&engine->lock);
	if (host->line != line || !READ_ONCE(host->called))
		return false;
	WRITE_ONCE(host->called, false);
	return true;
}

/* One that was called in vain keeps its place. */
void mrh_line_join(struct mrh_line *line, struct mrn_engine *engine)
{
	struct mrn_host_engine *host = engine->host;
	unsigned long flags;
	bool first;

	lockdep_assert_held(&engine->lock);
	if (!list_empty_careful(&host->waiting))
		return;
	first = mrh_line_take_turn(line, engine);
	if (host->line && host->line != line)
		mrh_line_advance(host->line);

	spin_lock_irqsave(&line->lock, flags);
	WRITE_ONCE(host->called, false);
	WRITE_ONCE(host->line, line);
	list_add(&host->waiting, first ? &line->engines : line->engines.prev);
	spin_unlock_irqrestore(&line->lock, flags);

	/* Room may have come since it was refused. Pairs with the barrier of whoever makes room. */
	smp_mb();
	mrh_line_advance(line);
}

/* From any context. Whoever makes room calls this, after a full barrier. */
void mrh_line_advance(struct mrh_line *line)
{
	struct mrn_host_engine *host;
	unsigned long flags;

	if (mrh_line_is_empty(line) || !line->is_ready(line))
		return;
	spin_lock_irqsave(&line->lock, flags);
	host = list_first_entry_or_null(&line->engines, struct mrn_host_engine, waiting);
	if (host) {
		WRITE_ONCE(host->called, true);
		list_del_init_careful(&host->waiting);
		mrh_poller_schedule(host);
	}
	spin_unlock_irqrestore(&line->lock, flags);
}

/* Under RCU, which a line outlasts. */
void mrh_line_end_turn(struct mrn_host_engine *host)
{
	struct mrh_line *line = READ_ONCE(host->line);

	if (line)
		mrh_line_advance(line);
}

/* The engine is closed, and joins no other. */
void mrh_line_leave(struct mrn_host_engine *host)
{
	struct mrh_line *line = host->line;

	if (!line)
		return;
	spin_lock_irq(&line->lock);
	list_del_init(&host->waiting);
	spin_unlock_irq(&line->lock);
	mrh_line_advance(line);
}
