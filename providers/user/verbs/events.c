// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Asynchronous events and completion channels. libibverbs' own functions acknowledge both. */
#include <fcntl.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "verbs.h"

/* In a completion channel, in place of an enum ibv_event_type. */
#define COMPLETION (-1)

struct event {
	struct list_head link;
	struct mru_object *about; /* NULL for the port or the device */
	int type;
};

int mru_events_init(struct mru_events *events)
{
	spin_lock_init(&events->lock);
	INIT_LIST_HEAD(&events->list);
	events->fd = eventfd(0, EFD_CLOEXEC);
	return events->fd < 0 ? errno : 0;
}

void mru_events_exit(struct mru_events *events)
{
	struct event *event, *next;

	list_for_each_entry_safe(event, next, &events->list, link)
		free(event);
	close(events->fd);
}

void mru_events_push(struct mru_events *events, struct mru_object *about, int type)
{
	struct event *event = malloc(sizeof(*event));

	if (!event)
		return;
	*event = (struct event){ .about = about, .type = type };
	spin_lock(&events->lock);
	list_add_tail(&event->link, &events->list);
	eventfd_write(events->fd, 1);
	spin_unlock(&events->lock);
}

static void remove_event(struct mru_events *events, struct event *event)
{
	eventfd_t count;
	int cancel_state;

	list_del(&event->link);
	free(event);
	if (!list_empty(&events->list))
		return;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	eventfd_read(events->fd, &count);
	pthread_setcancelstate(cancel_state, NULL);
}

void mru_events_purge(struct mru_events *events, const struct mru_object *about)
{
	struct event *event, *next;

	spin_lock(&events->lock);
	list_for_each_entry_safe(event, next, &events->list, link)
		if (event->about == about)
			remove_event(events, event);
	spin_unlock(&events->lock);
}

static bool take_event(struct mru_events *events, struct event *taken)
{
	struct event *first;
	bool found;

	spin_lock(&events->lock);
	first = list_first_entry_or_null(&events->list, struct event, link);
	found = first;
	if (found) {
		*taken = *first;
		remove_event(events, first);
		if (taken->about && taken->type == COMPLETION)
			taken->about->completion_events++;
		else if (taken->about)
			taken->about->async_events++;
	}
	spin_unlock(&events->lock);
	return found;
}

/* Would a read() have been restarted after the signal that has just ended a poll()? */
static bool all_handlers_restart(void)
{
	struct sigaction action;

	for (int signal = 1; signal < NSIG; signal++)
		if (signal != SIGSEGV && signal != SIGBUS && !sigaction(signal, NULL, &action) &&
		    action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN &&
		    !(action.sa_flags & (SA_RESTART | SA_RESETHAND)))
			return false;
	return true;
}

/* Behaves as a read() of the descriptor: returns -1 and sets errno if it fails. */
static int await_event(struct mru_events *events, struct ibv_context *context, struct event *taken)
{
	struct pollfd readable = { events->fd, POLLIN };

	errno = EIO;
	if (mru_is_inherited(context))
		return -1;
	while (!take_event(events, taken)) {
		if (fcntl(events->fd, F_GETFL) & O_NONBLOCK) {
			errno = EAGAIN;
			return -1;
		}
		if (poll(&readable, 1, -1) < 0 && !all_handlers_restart()) {
			errno = EINTR;
			return -1;
		}
	}
	return 0;
}

/* An object that an event has named lasts until the program has acknowledged that. */
void mru_await_acks(const struct mru_object *object, pthread_mutex_t *mutex, pthread_cond_t *cond,
		    const u32 *acked, u32 taken)
{
	pthread_mutex_lock(mutex);
	while (*acked != taken && !mru_context(object->context)->closing)
		pthread_cond_wait(cond, mutex);
	pthread_mutex_unlock(mutex);
}

int mru_get_async_event(struct ibv_context *context, struct ibv_async_event *event)
{
	struct event taken;

	if (await_event(&mru_context(context)->async, context, &taken))
		return -1;
	event->event_type = taken.type;
	if (taken.about)
		event->element.qp = taken.about->ibv;
	else
		event->element.port_num = MRU_PORT_NUM;
	return 0;
}

struct ibv_comp_channel *mru_create_comp_channel(struct ibv_context *context)
{
	struct mru_channel *channel = calloc(1, sizeof(*channel));
	int err = channel ? mru_events_init(&channel->events) : ENOMEM;

	if (err)
		return discard(channel, err);
	channel->ibv = (struct ibv_comp_channel){ context, channel->events.fd };
	return &channel->ibv;
}

int mru_destroy_comp_channel(struct ibv_comp_channel *ibv)
{
	struct mru_channel *channel = container_of(ibv, struct mru_channel, ibv);

	if (READ_ONCE(ibv->refcnt))
		return EBUSY;
	mru_events_exit(&channel->events);
	free(channel);
	return 0;
}

int mru_get_cq_event(struct ibv_comp_channel *ibv, struct ibv_cq **cq, void **cq_context)
{
	struct event taken;

	if (await_event(&container_of(ibv, struct mru_channel, ibv)->events, ibv->context, &taken))
		return -1;
	*cq = taken.about->ibv;
	*cq_context = (*cq)->cq_context;
	return 0;
}

void mrn_host_cq_notify(struct mrn_cq *nic)
{
	struct mru_object *object = &container_of(nic, struct mru_cq, nic)->object;
	struct ibv_comp_channel *channel = ((struct ibv_cq *)object->ibv)->channel;

	if (channel)
		mru_events_push(&container_of(channel, struct mru_channel, ibv)->events, object,
				COMPLETION);
}

static void push_async_event(struct mru_object *object, int type)
{
	mru_events_push(&mru_context(object->context)->async, object, type);
}

void mrn_host_cq_overflowed(struct mrn_cq *nic)
{
	push_async_event(&container_of(nic, struct mru_cq, nic)->object, IBV_EVENT_CQ_ERR);
}

void mrn_host_srq_low(struct mrn_srq *nic)
{
	push_async_event(&container_of(nic, struct mru_srq, nic)->object,
			 IBV_EVENT_SRQ_LIMIT_REACHED);
}

void mrn_host_qp_event(struct mrn_qp *nic, enum mrn_event event)
{
	push_async_event(&container_of(nic, struct mru_qp, nic)->object, event);
}
