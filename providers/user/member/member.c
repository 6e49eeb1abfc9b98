// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The life of a membership. It starts when a program first looks for the device, and lasts
 * as long as the process, so that a connection can linger after its context is closed.
 */
#include <dlfcn.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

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
	mru_member_stop_intake(member);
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
	mru_device_init(&member->dev, &mru_member_role, &config);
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
