// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The life of a membership. It starts when a program first looks for the device, and lasts
 * as long as the process, so that a connection can linger after its context is closed.
 */
#include <dlfcn.h>
#include <libgen.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <infiniband/verbs.h>

#include "../ether/ether.h"
#include "../sockets/sockets.h"

/*
 * A peer whose last ack was lost still needs another. So a process that has just
 * received something ends only once it has heard nothing for a while.
 */
#define QUIET_NS	(100 * NSEC_PER_MSEC)
#define LINGER_NS	(MRU_LINGER_S * NSEC_PER_SEC)

/*
 * Hides our device from the thread that starts DPDK, whose driver for ConnectX cards lists verbs
 * devices too, and would enter this library again.
 */
__thread bool mru_thread_shuns_device;

static pthread_mutex_t members_lock = PTHREAD_MUTEX_INITIALIZER;
static struct list_head members = { &members, &members };

static ino_t inode_of(int fd)
{
	struct stat status;

	return fstat(fd, &status) ? 0 : status.st_ino;
}

/*
 * Are our descriptors still ours? A program may close them all, and open other files that get
 * the same numbers. The membership is then over, as in the child of a fork.
 */
bool mru_member_has_descriptors(struct mru_member *member)
{
	if (inode_of(member->hub) != member->hub_inode)
		WRITE_ONCE(member->state, MRU_MEMBER_INHERITED);
	return READ_ONCE(member->state) != MRU_MEMBER_INHERITED;
}

/* Returns the answer's result. */
int mru_member_request(struct mru_member *member, struct mru_message *message)
{
	int cancel_state, result;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	spin_lock(&member->hub_lock);
	result = mru_message_exchange(member->hub, message);
	spin_unlock(&member->hub_lock);
	pthread_setcancelstate(cancel_state, NULL);
	return result == -EPIPE ? -EIO : result;
}

static int request_source(struct mru_device *dev, struct mru_source *source)
{
	struct mru_message message = { .type = MRU_SOURCE, .source = *source };
	int err = mru_member_request(mru_member(&dev->nic), &message);

	*source = message.source;
	return err ?: message.fds[0];
}

static int request_room(struct mru_device *dev, const struct mrn_route *route)
{
	struct mru_message message = { .type = MRU_ROUTE, .route = *route };

	return mru_member_request(mru_member(&dev->nic), &message);
}

static int request_hop(struct mru_device *dev, struct mru_hop *hop)
{
	struct mru_message message = { .type = MRU_HOP, .hop = *hop };
	int err = mru_member_request(mru_member(&dev->nic), &message);

	*hop = message.hop;
	return err;
}

static void wake_thread(struct mru_device *dev)
{
	mru_progress_wake(&mru_member(&dev->nic)->progress);
}

static void wake_by(struct mru_device *dev, u64 at)
{
	mru_progress_need(&mru_member(&dev->nic)->progress, at);
}

static int pass_to_hub(struct mru_device *dev, struct mru_message *notice)
{
	return mru_message_send(mru_member(&dev->nic)->notices, notice, MSG_DONTWAIT);
}

static const struct mru_role member_role = {
	request_source, request_room, request_hop, pass_to_hub, wake_thread, wake_by, mru_hold_ack,
};

static void follow_port(struct mru_member *member, const struct mru_port *port)
{
	const struct mru_port *old = &member->dev.port->port;
	bool gids_changed = memcmp(old->gids, port->gids, sizeof(port->gids));
	bool was_up = mru_port_is_up(old);

	if (mru_device_set_port(&member->dev, port))
		return;
	if (was_up != mru_port_is_up(port))
		mru_contexts_notify(member, was_up ? IBV_EVENT_PORT_ERR : IBV_EVENT_PORT_ACTIVE);
	if (gids_changed)
		mru_contexts_notify(member, IBV_EVENT_GID_CHANGE);
}

static void take_packet(struct mru_member *member, const struct mru_packet *packet)
{
	const struct mru_packets packets = {
		packet->envelope, packet->bytes, packet->len, packet->len,
	};

	mrn_host_enter();
	mru_deliver(&member->dev, &packets);
	mrn_host_leave();
}

static void send_relayed(struct mru_member *member, struct mru_relayed *packet)
{
	mrn_host_enter();
	member->dev.outlet->transmit(&member->dev, &packet->way, packet->bytes, packet->len,
				     packet->flip);
	mrn_host_leave();
}

static void stop_intake(struct mru_member *member)
{
	if (member->intake && member->intake->stop)
		member->intake->stop(member);
}

/* Without the hub's sockets, the kernel no longer knows whose packet is whose. */
static void lose_hub(struct mru_member *member)
{
	fputs(MRU_DEVICE_NAME ": metaroce-hub has ended, and with it the device\n", stderr);
	WRITE_ONCE(member->state, MRU_MEMBER_ORPHANED);
	pthread_mutex_lock(&member->progress.lock);
	stop_intake(member);
	pthread_mutex_unlock(&member->progress.lock);
	mru_contexts_notify(member, IBV_EVENT_DEVICE_FATAL);
	mrn_fail_user_qps(&member->dev.nic);
}

static void close_ports(struct mru_member *member)
{
	mru_ether_close(member->dev.ether);
	WRITE_ONCE(member->state, MRU_MEMBER_RETIRED);
}

/* Handles all that the hub has sent. Only the device's thread calls this. */
void mru_member_take_notices(struct mru_member *member)
{
	struct mru_message notice;
	int err;

	while (!(err = mru_message_receive(member->notices, &notice, MSG_DONTWAIT))) {
		if (notice.type == MRU_PORT)
			follow_port(member, &notice.port);
		else if (notice.type == MRU_FORWARD)
			take_packet(member, &notice.packet);
		else if (notice.type == MRU_RELAY)
			send_relayed(member, &notice.relayed);
		else if (notice.type == MRU_SURVEY)
			mru_answer_survey(&member->dev, &notice.survey, notice.fds[0], false);
		else if (notice.type == MRU_LEAVE)
			close_ports(member);
		if (notice.type == MRU_SURVEY)
			explicit_bzero(notice.survey.key, sizeof(notice.survey.key));
		mru_message_close_fds(&notice);
	}
	if (err == -EPIPE)
		lose_hub(member);
}

/*
 * Only the device's thread calls this, even at exit: the thread that exits may be in a signal
 * handler, and hold any lock.
 */
void mru_member_send_totals(struct mru_member *member)
{
	struct mru_message notice = { .type = MRU_TOTALS };

	mrn_device_totals(&member->dev.nic, &notice.totals.device);
	for (u32 i = 0; i < MRT_MAX_PORTS; i++)
		mrn_plane_read(&member->dev.nic, i, &notice.totals.planes[i]);
	mru_message_send(member->notices, &notice, MSG_DONTWAIT);
}

/*
 * Called by the device's thread as the process ends. DPDK's ports end with the process, so the
 * hub must send its last disconnections now.
 */
void mru_member_retire(struct mru_member *member)
{
	struct mru_message notice = { .type = MRU_LEAVE };
	bool leaves = member->dev.ether &&
		      !mru_message_send(member->notices, &notice, MSG_DONTWAIT);

	WRITE_ONCE(member->state, leaves ? MRU_MEMBER_LEAVING : MRU_MEMBER_RETIRED);
}

/*
 * An exit or a disconnection makes the peer fail what it has no ack for. So they wait until
 * this time, by which a peer has taken our last ack, or has asked for it again.
 */
u64 mru_member_quiet_at(struct mru_member *member)
{
	u64 delay = (u64)READ_ONCE(member->dev.impairment.delay_us) * NSEC_PER_USEC;

	return READ_ONCE(member->progress.heard_at) + QUIET_NS + 4 * delay;
}

static bool is_quiet(struct mru_member *member, u64 now)
{
	return now > mru_member_quiet_at(member) && !READ_ONCE(member->dev.num_delayed);
}

static void __attribute__((destructor)) retire_members(void)
{
	u64 now, end = mrn_host_now() + LINGER_NS;
	struct mru_member *member;

	list_for_each_entry(member, &members, link) {
		if (!mru_member_has_descriptors(member) ||
		    READ_ONCE(member->state) != MRU_MEMBER_ALIVE)
			continue;
		mru_program_may_sleep(member);
		while ((now = mrn_host_now()) < end && !is_quiet(member, now))
			usleep(1000);
		WRITE_ONCE(member->state, MRU_MEMBER_RETIRING);
		mru_progress_wake(&member->progress);
		while (READ_ONCE(member->state) != MRU_MEMBER_RETIRED &&
		       mrn_host_now() < now + (member->dev.ether ? LINGER_NS : QUIET_NS))
			usleep(100);
	}
}

static void close_sockets(struct mru_member *member)
{
	close(member->hub);
	close(member->notices);
	close(member->progress.wakeup);
	stop_intake(member);
	mru_senders_close(&member->dev);
}

static void lock_members(void)
{
	pthread_mutex_lock(&members_lock);
}

static void unlock_members(void)
{
	pthread_mutex_unlock(&members_lock);
}

/* A child must not take its parent's packets, nor keep the hub from seeing the parent end. */
static void disown_members(void)
{
	struct mru_member *member;

	list_for_each_entry(member, &members, link) {
		if (mru_member_has_descriptors(member))
			close_sockets(member);
		member->state = MRU_MEMBER_INHERITED;
	}
	unlock_members();
}

static void __attribute__((constructor)) members_init(void)
{
	pthread_atfork(lock_members, unlock_members, disown_members);
}

/* Takes @hub and the descriptors of the @answer, also if it fails. */
static int start_member(struct mru_member *member, int hub, struct mru_message *answer,
			const char *directory)
{
	struct mru_welcome *welcome = &answer->welcome;
	u32 first_qpn = welcome->slot << MRU_SLOT_SHIFT;
	struct mrn_device *nic = &member->dev.nic;
	struct mru_config config;
	int err;

	member->hub = hub;
	member->hub_inode = inode_of(hub);
	member->notices = answer->fds[0];
	member->slot = welcome->slot;
	strscpy(member->sysfs, welcome->sysfs, sizeof(member->sysfs));
	spin_lock_init(&member->hub_lock);
	spin_lock_init(&member->held_ack.lock);
	mru_schedule_init(&member->schedule);
	mru_loads_init(member);
	xa_init_flags(&member->objects, 0);
	mutex_init(&member->contexts_lock);
	INIT_LIST_HEAD(&member->contexts);

	mru_config_read(&config, &answer->complaint);
	config.settings = welcome->settings;
	config.impairment = welcome->impairment;
	mru_device_init(&member->dev, &member_role, &config);
	member->dev.id = welcome->device_id;
	nic->qpns = XA_LIMIT(first_qpn, min_t(u32, first_qpn | U16_MAX, MRN_MAX_QPN));
	nic->next_qpn = first_qpn | (u16)get_random_u32();
	err = mru_progress_init(&member->progress);
	err = mru_keys_take(&member->dev, &welcome->keys) ?: err;
	if (!mru_is_on_dpdk(&config))
		err = mru_sockets_start(member, answer->fds + 1, answer->num_fds - 1) ?: err;
	else if (!err)
		err = mru_ether_start(member, &config, directory, &welcome->port, &answer->complaint);
	err = err ?: mru_device_set_port(&member->dev, &welcome->port) ?: mru_thread_start(member);
	if (err) {
		if (!answer->complaint.text[0])
			mru_complain(&answer->complaint, "cannot start the device: %s",
				     strerror(-err));
		close_sockets(member);
		free(member->progress.inbox);
		mrn_psp_exit(nic);
		free(member->dev.senders);
		free(member->dev.frames);
		free(member->dev.port);
	}
	return err;
}

static struct mru_member *attach_to_hub(ino_t netns)
{
	struct mru_member *member = calloc(1, sizeof(*member));
	static struct mru_complaint last_complaint;
	struct mru_message answer;
	char library[PATH_MAX], *directory;
	Dl_info self;
	int result;

	if (!member || !dladdr(attach_to_hub, &self)) {
		free(member);
		return ERR_PTR(-ENOMEM);
	}
	strscpy(library, self.dli_fname, sizeof(library));
	directory = dirname(library);
	mru_guard_install();
	result = mru_hub_attach(directory, &answer);
	result = result < 0 ? result : start_member(member, result, &answer, directory);
	if (result) {
		/* Verbs has only an errno, which would not tell the user what to do. */
		if (strcmp(last_complaint.text, answer.complaint.text) != 0)
			fprintf(stderr, MRU_DEVICE_NAME ": %s\n", answer.complaint.text);
		last_complaint = answer.complaint;
		free(member);
		return ERR_PTR(result);
	}
	member->netns = netns;
	list_add_tail(&member->link, &members);
	return member;
}

/* Returns the membership in the calling thread's network namespace, or an ERR_PTR. */
struct mru_member *mru_member_get(void)
{
	struct mru_member *member, *found = NULL;
	struct stat netns = {};
	int cancel_state;

	if (mru_thread_shuns_device)
		return ERR_PTR(-ENODEV);
	stat("/proc/thread-self/ns/net", &netns);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	lock_members();
	list_for_each_entry(member, &members, link)
		if (member->netns == netns.st_ino && mru_member_has_descriptors(member) &&
		    READ_ONCE(member->state) < MRU_MEMBER_ORPHANED)
			found = member;
	found = found ?: attach_to_hub(netns.st_ino);
	unlock_members();
	pthread_setcancelstate(cancel_state, NULL);
	return found;
}
