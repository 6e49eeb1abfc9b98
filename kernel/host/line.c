// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Lines, in which engines wait for room in a queue that they share, such as a qdisc.
 *
 * An engine that is getting acks asks for room far more often than one that is stalled, and
 * would take all of it. So an engine that is refused joins the line. Whenever there is room, the
 * first in line is "called": it is scheduled on its poller, and may send once ahead of the line.
 * The end of its turn calls the next, because it may have sent nothing whose freeing would do
 * so.
 *
 * An engine is in one line at most. If another queue refuses it meanwhile, it asks there again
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

/* An engine that was called, but found no room after all, goes back to the front. */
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

/* After an engine's turn. Under RCU: a line is freed only after a grace period. */
void mrh_line_end_turn(struct mrn_host_engine *host)
{
	struct mrh_line *line = READ_ONCE(host->line);

	if (line)
		mrh_line_advance(line);
}

/* For an engine that is being destroyed, and so can join no line meanwhile. */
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
