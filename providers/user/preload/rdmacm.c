// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * rdma_cm. The program's own librdmacm runs unchanged, and the hub takes the kernel's place.
 *
 * librdmacm opens a character device for each event channel, and writes commands to it. It
 * gets the read end of a pipe instead, into which the hub puts a byte for each event. Writing
 * to that fails with EBADF, and only then do we look at the write, and pass it on.
 */
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "../member/member.h"
#include "preload.h"

/* After the C library's struct in6_addr. */
#include <rdma/rdma_user_cm.h>

static __thread int just_opened = -1;
static bool has_opened;

int mru_cm_open_channel(void)
{
	struct mru_message message = { .type = MRU_CHANNEL };
	struct mru_member *member = mru_member_get();
	int err = IS_ERR(member) ? PTR_ERR(member) : mru_member_request(member, &message);

	if (err) {
		errno = -err;
		return -1;
	}
	WRITE_ONCE(has_opened, true);
	just_opened = message.fds[0];
	/* This only marks the channel as ours, and not a child's: no signal is asked for. */
	fcntl(just_opened, F_SETOWN, getpid());
	return just_opened;
}

/*
 * Is @fd the channel that this thread has just opened? True only once. *@device becomes the
 * number of the kernel's rdma_cm device, if there is one.
 */
bool mru_cm_was_just_opened(int fd, dev_t *device)
{
	u32 major, minor;
	FILE *file;

	if (fd != just_opened)
		return false;
	just_opened = -1;
	file = fopen("/sys/class/misc/rdma_cm/dev", "re");
	if (!file)
		return true;
	if (fscanf(file, "%u:%u", &major, &minor) == 2)
		*device = makedev(major, minor);
	fclose(file);
	return true;
}

/* The hub knows a channel by the inode of its pipe. Returns 0 if @fd is no pipe. */
static u64 channel_of(int fd)
{
	struct stat status;

	return !fstat(fd, &status) && S_ISFIFO(status.st_mode) ? status.st_ino : 0;
}

/*
 * Takes from the pipe the bytes of events that the hub has dropped. Another thread may be
 * reading too, so the hub is then asked to make up for any that are missing.
 */
static void discard_stale_bytes(struct mru_member *member, int fd, u32 count)
{
	struct mru_message message = {
		.type = MRU_CM, .cm = { channel_of(fd), .command = MRU_CM_REFILL },
	};
	char byte;

	while (count-- && vmsplice(fd, &(struct iovec){ &byte, 1 }, 1, SPLICE_F_NONBLOCK) > 0)
		;
	mru_member_request(member, &message);
}

/* The command's fields hold addresses and descriptors, which mean nothing to the hub. */
static int ask_hub(struct mru_member *member, int fd, const struct rdma_ucm_cmd_hdr *header)
{
	struct mru_message message = {
		.type = MRU_CM,
		.cm = { channel_of(fd), .command = header->cmd, header->in, header->out },
	};
	struct mru_cm_command *cm = &message.cm;
	const struct rdma_ucm_set_option *option = (const void *)cm->bytes;
	const struct rdma_ucm_migrate_id *migration = (const void *)cm->bytes;
	void *response;
	int err;

	if (cm->in > sizeof(cm->bytes))
		return -EINVAL;
	memcpy(cm->bytes, header + 1, cm->in);
	response = (void *)(uintptr_t)cm->bytes[cm->command == RDMA_USER_CM_CMD_CREATE_ID];
	if (cm->command == RDMA_USER_CM_CMD_SET_OPTION) {
		if (option->optlen > sizeof(cm->option) || !option->optval)
			return -EINVAL;
		memcpy(cm->option, (void *)(uintptr_t)option->optval, option->optlen);
	} else if (cm->command == RDMA_USER_CM_CMD_MIGRATE_ID) {
		fd = migration->fd;
		cm->former_channel = channel_of(fd);
	}

	mru_progress_catch_up(member);
	cm->quiet_at = mru_member_quiet_at(member);
	err = mru_member_request(member, &message);
	if (err)
		return err;
	if (cm->out)
		memcpy(response, cm->bytes, min_t(u32, cm->out, header->out));
	if (cm->stale)
		discard_stale_bytes(member, fd, cm->stale);
	return 0;
}

/* Reading the pipe blocks, fails and is cancelled just as the kernel's command would be. */
static int get_event(struct mru_member *member, int fd, const struct rdma_ucm_cmd_hdr *header)
{
	ssize_t count;
	char byte;
	int err;

	do {
		count = read(fd, &byte, 1);
		if (count < 1)
			return count ? -errno : -EIO;
		err = ask_hub(member, fd, header);
	} while (err == -EAGAIN);
	return err;
}

static __attribute__((noinline)) ssize_t run_command(int fd, const struct rdma_ucm_cmd_hdr *header,
						     size_t len)
{
	struct mru_member *member;
	int err = -EBADF;

	if (len < sizeof(*header) || len != sizeof(*header) + header->in)
		return -1;
	if (channel_of(fd)) {
		member = fcntl(fd, F_GETOWN) == getpid() ? mru_member_get() : ERR_PTR(-EIO);
		if (IS_ERR(member))
			err = PTR_ERR(member);
		else if (header->cmd == RDMA_USER_CM_CMD_GET_EVENT)
			err = get_event(member, fd, header);
		else
			err = ask_hub(member, fd, header);
	}
	/*
	 * rping closes its channel and exits, while a thread still asks for events. That thread
	 * would end the process with an error, in the time for which our exit lingers.
	 */
	if (err && header->cmd == RDMA_USER_CM_CMD_GET_EVENT && !channel_of(fd))
		sleep(MRU_LINGER_S + 1);
	errno = -err;
	return err ? -1 : (ssize_t)len;
}

REPLACE(ssize_t, write, int fd, const void *bytes, size_t len)
{
	ssize_t written = ORIGINAL(write, NULL)(fd, bytes, len);

	return written < 0 && errno == EBADF && READ_ONCE(has_opened) ?
	       run_command(fd, bytes, len) : written;
}
