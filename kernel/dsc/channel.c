// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Channels: their interrupts and polls, and bringing their queues up and down. */
#include <linux/interrupt.h>

#include "dsc.h"

#define TX_BUDGET	256
#define MAX_IDLE_DELAY	(4 * HZ)

static irqreturn_t channel_interrupt(int irq, void *data)
{
	struct mrd_channel *ch = data;

	napi_schedule_irqoff(&ch->napi);
	return IRQ_HANDLED;
}

static void channel_timer(struct timer_list *timer)
{
	struct mrd_channel *ch = container_of(timer, struct mrd_channel, timer);

	WRITE_ONCE(ch->check_due, true);
	napi_schedule(&ch->napi);
}

/* After ringing a doorbell: has the poll check soon that the card has heard it. */
void mrd_expect_progress(struct mrd_channel *ch)
{
	timer_reduce(&ch->timer, jiffies + MRD_DOORBELL_DELAY);
}

/*
 * Rings again the doorbells that have had no effect. A quiet receive queue looks like one that
 * missed its doorbell, so the timer never stops, and only backs off.
 */
static void check_doorbells(struct mrd_channel *ch)
{
	struct mrd_txq *txq;
	bool busy = false;

	WRITE_ONCE(ch->check_due, false);
	for (txq = ch->tx; txq < ch->tx + ch->tx_count; txq++)
		busy |= mrd_tx_check(txq);
	mrd_rx_check(ch);
	ch->idle_delay = min_t(unsigned long, 2 * ch->idle_delay, MAX_IDLE_DELAY);
	timer_reduce(&ch->timer, jiffies + (busy ? MRD_DOORBELL_DELAY : ch->idle_delay));
}

static int channel_poll(struct napi_struct *napi, int budget)
{
	struct mrd_channel *ch = container_of(napi, struct mrd_channel, napi);
	u32 credits = 0, flags = MRD_CREDITS_RESTART, done;
	struct mrd_txq *txq;
	bool more = false;

	for (txq = ch->tx; txq < ch->tx + ch->tx_count; txq++) {
		done = mrd_tx_poll(txq, TX_BUDGET);
		more |= done == TX_BUDGET;
		credits += done;
	}
	done = mrd_rx_poll(ch, budget);
	credits += done;
	if (done) {
		ch->idle_delay = MRD_DOORBELL_DELAY;
		mrd_expect_progress(ch);
	}
	if (READ_ONCE(ch->check_due))
		check_doorbells(ch);

	/* The vector stays masked if completions are left that we refuse to read. */
	if (more || done == budget)
		done = budget;
	else if (napi_complete_done(napi, done) && !READ_ONCE(ch->fn->broken))
		flags |= MRD_CREDITS_UNMASK;
	iowrite32(credits | flags, &mrd_vector(ch->fn, ch->vector)->credits);
	return done;
}

int mrd_channels_alloc(struct mrd_function *fn)
{
	struct mrd_channel *ch;
	struct mrd_txq *txq;
	u16 tx_index = 0;

	fn->channels = kcalloc(fn->channel_count, sizeof(*ch), GFP_KERNEL);
	if (!fn->channels)
		return -ENOMEM;
	for (ch = fn->channels; ch < fn->channels + fn->channel_count; ch++) {
		u16 index = ch - fn->channels;

		ch->fn = fn;
		ch->vector = index + 1;
		ch->tx_count = index ? MRD_TX_STACK : MRD_TX_KINDS;
		timer_setup(&ch->timer, channel_timer, 0);
		ch->rx.q = (struct mrd_queue){
			.type = MRD_Q_RX, .index = index, .vector = ch->vector,
		};
		u64_stats_init(&ch->rx.syncp);
		for (txq = ch->tx; txq < ch->tx + ch->tx_count; txq++) {
			txq->channel = ch;
			txq->q = (struct mrd_queue){
				.type = MRD_Q_TX, .index = tx_index++, .vector = ch->vector,
			};
			spin_lock_init(&txq->lock);
			u64_stats_init(&txq->syncp);
		}
	}
	return 0;
}

static int create_queues(struct mrd_function *fn)
{
	struct mrd_channel *ch;
	struct mrd_txq *txq;
	int err = 0;

	for (ch = fn->channels; ch < fn->channels + fn->channel_count; ch++) {
		for (txq = ch->tx; txq < ch->tx + ch->tx_count; txq++)
			err = err ?: mrd_tx_create(txq);
		err = err ?: mrd_rx_create(ch);
	}
	return err;
}

static int enable_queues(struct mrd_function *fn, bool enable)
{
	struct mrd_channel *ch;
	struct mrd_txq *txq;
	int err = 0;

	for (ch = fn->channels; ch < fn->channels + fn->channel_count; ch++) {
		for (txq = ch->tx; txq < ch->tx + ch->tx_count; txq++)
			err = err ?: mrd_queue_enable(fn, &txq->q, enable);
		err = err ?: mrd_queue_enable(fn, &ch->rx.q, enable);
	}
	return err;
}

static void destroy_queues(struct mrd_function *fn)
{
	struct mrd_channel *ch;
	struct mrd_txq *txq;

	/* No buffer is freed while the card might use it. The monitor restarts the function. */
	if (enable_queues(fn, false) || mrd_lif_quiesce(fn))
		mrd_function_stop(fn);
	for (ch = fn->channels; ch < fn->channels + fn->channel_count; ch++) {
		for (txq = ch->tx; txq < ch->tx + ch->tx_count; txq++)
			mrd_tx_free(txq);
		mrd_rx_free(ch);
	}
}

static int start_polling(struct mrd_channel *ch)
{
	struct mrd_function *fn = ch->fn;
	int irq = pci_irq_vector(fn->pdev, ch->vector);
	int err;

	netif_napi_add(fn->netdev, &ch->napi, channel_poll);
	snprintf(ch->name, sizeof(ch->name), "%s-%u", fn->netdev->name, ch->rx.q.index);
	err = request_irq(irq, channel_interrupt, 0, ch->name, ch);
	if (err) {
		netif_napi_del(&ch->napi);
		return err;
	}
	irq_set_affinity(irq, cpumask_of(cpumask_local_spread(ch->rx.q.index,
							      dev_to_node(&fn->pdev->dev))));
	ch->idle_delay = MRD_DOORBELL_DELAY;
	napi_enable(&ch->napi);
	mrd_vector_arm(fn, ch->vector, fn->limits.coalesce);
	return 0;
}

/* Stops the interrupts, polls and timers of the first @count channels. */
static void stop_polling(struct mrd_function *fn, u32 count)
{
	struct mrd_channel *ch, *end = fn->channels + count;

	for (ch = fn->channels; ch < end; ch++)
		napi_disable(&ch->napi);
	/* Only now can no poll wake the queue again, nor any sender arm a timer. */
	netif_tx_disable(fn->netdev);
	synchronize_net();

	for (ch = fn->channels; ch < end; ch++) {
		timer_delete_sync(&ch->timer);
		iowrite32(1, &mrd_vector(fn, ch->vector)->mask);
		free_irq(pci_irq_vector(fn->pdev, ch->vector), ch);
		__netif_napi_del(&ch->napi);
	}
	synchronize_net();
}

int mrd_up(struct mrd_function *fn)
{
	struct mrd_channel *ch;
	u32 polling = 0;
	int err;

	err = create_queues(fn) ?: mrd_lif_prepare(fn);
	while (!err && polling < fn->channel_count) {
		err = start_polling(&fn->channels[polling]);
		polling += !err;
	}
	err = err ?: enable_queues(fn, true);
	if (err) {
		stop_polling(fn, polling);
		destroy_queues(fn);
		return err;
	}

	for (ch = fn->channels; ch < fn->channels + fn->channel_count; ch++)
		mrd_expect_progress(ch);
	/* A sender that sees this also sees the queues. */
	smp_store_release(&fn->up, true);
	netif_tx_wake_all_queues(fn->netdev);
	mrd_update_carrier(fn);
	return 0;
}

void mrd_down(struct mrd_function *fn)
{
	if (!fn->up)
		return;
	WRITE_ONCE(fn->up, false);
	mrd_update_carrier(fn);
	stop_polling(fn, fn->channel_count);
	destroy_queues(fn);
}
