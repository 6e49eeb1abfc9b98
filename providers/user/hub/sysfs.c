// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A directory that stands in for /sys/class/infiniband: our device, as ib_core would show it,
 * and a link to each of the kernel's. Only its user can enter it.
 */
#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../sysfs.h"
#include "hub.h"

#define PORT		MRU_DEVICE_NAME "/ports/1/"
#define NEW_FILE	MRU_DEVICE_NAME "/.new"

/* A reader sees the old text or the new one, whole. */
static void __attribute__((format(printf, 3, 4)))
put_file(int root, const char *path, const char *format, ...)
{
	int fd = openat(root, NEW_FILE, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	va_list arguments;

	if (fd < 0)
		return;
	va_start(arguments, format);
	vdprintf(fd, format, arguments);
	va_end(arguments);
	close(fd);
	renameat(root, NEW_FILE, root, path);
}

static void put_words(int root, const char *path, const void *bytes, u32 len)
{
	const __be16 *words = bytes;
	char text[48];

	for (u32 i = 0; i < len / 2; i++)
		snprintf(text + 5 * i, sizeof(text) - 5 * i, "%04x:", ntohs(words[i]));
	put_file(root, path, "%.*s\n", (int)(5 * len / 2 - 1), text);
}

static void put_gid(int root, u32 index, const struct mru_gid *gid)
{
	char name[IF_NAMESIZE], path[64];
	bool has_netdev = if_indextoname(gid->ifindex, name);

	snprintf(path, sizeof(path), PORT "gid_attrs/types/%u", index);
	if (has_netdev || gid->ifindex == MRU_FIRST_DPDK_PORT)
		put_file(root, path, "RoCE v2\n");
	else
		unlinkat(root, path, 0);
	snprintf(path, sizeof(path), PORT "gid_attrs/ndevs/%u", index);
	if (has_netdev)
		put_file(root, path, "%s\n", name);
	else
		unlinkat(root, path, 0);
	snprintf(path, sizeof(path), PORT "gids/%u", index);
	put_words(root, path, &gid->addr, sizeof(gid->addr));
}

void hub_sysfs_update(const struct hub_device *device)
{
	int root = open(device->sysfs, O_PATH | O_CLOEXEC);
	const struct mru_port *port = &device->port;
	bool up = mru_port_is_up(port);

	put_words(root, MRU_DEVICE_NAME "/node_guid", &port->guid, sizeof(__be64));
	put_words(root, MRU_DEVICE_NAME "/sys_image_guid", &port->guid, sizeof(__be64));
	put_file(root, PORT "state", up ? "4: ACTIVE\n" : "1: DOWN\n");
	put_file(root, PORT "phys_state", up ? "5: LinkUp\n" : "3: Disabled\n");
	put_file(root, PORT "rate", "%u Gb/sec\n", mrn_rate_below(port->gbps)->gbps ?: 2);
	for (u32 i = 0; i < MRU_MAX_GIDS; i++)
		put_gid(root, i, &port->gids[i]);
	close(root);
}

/*
 * Makes "device", where programs look for the card's NUMA node, and rdma-core's tests its
 * netdev.
 */
static void put_parent(int root, const char *netdev)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/sys/class/net/%s/device/net/%s", netdev, netdev);
	if (!access(path, F_OK)) {
		snprintf(path, sizeof(path), "/sys/class/net/%s/device", netdev);
		if (!symlinkat(path, root, MRU_DEVICE_NAME "/device"))
			return;
	}
	mkdirat(root, MRU_DEVICE_NAME "/device", 0700);
	mkdirat(root, MRU_DEVICE_NAME "/device/net", 0700);
	snprintf(path, sizeof(path), MRU_DEVICE_NAME "/device/net/%s", netdev);
	mkdirat(root, path, 0700);
}

static void link_other_devices(int root)
{
	DIR *class = opendir(MRU_SYSFS_CLASS);
	struct dirent *entry;
	char path[PATH_MAX];

	while (class && (entry = readdir(class))) {
		snprintf(path, sizeof(path), MRU_SYSFS_CLASS "/%s", entry->d_name);
		if (entry->d_name[0] != '.' && symlinkat(path, root, entry->d_name))
			break;
	}
	if (class)
		closedir(class);
}

int hub_sysfs_create(struct hub_device *device, struct mru_complaint *complaint)
{
	static const char *const directories[] = {
		MRU_DEVICE_NAME, MRU_DEVICE_NAME "/ports", PORT, PORT "gids", PORT "pkeys",
		PORT "gid_attrs", PORT "gid_attrs/types", PORT "gid_attrs/ndevs",
	};
	const char *temporary = getenv("TMPDIR");
	int root;

	temporary = temporary && *temporary == '/' ? temporary : P_tmpdir;
	snprintf(device->sysfs, sizeof(device->sysfs), "%s/metaroce-XXXXXX", temporary);
	root = mkdtemp(device->sysfs) ? open(device->sysfs, O_PATH | O_CLOEXEC) : -1;
	if (root < 0) {
		mru_complain(complaint, "cannot make a directory in %s: %m", temporary);
		return -EIO;
	}
	for (u32 i = 0; i < ARRAY_SIZE(directories); i++)
		mkdirat(root, directories[i], 0700);
	put_file(root, MRU_DEVICE_NAME "/node_type", "1: CA\n");
	put_file(root, MRU_DEVICE_NAME "/node_desc", "Meta-RoCE\n");
	put_file(root, MRU_DEVICE_NAME "/fw_ver", RELEASE "\n");
	put_file(root, MRU_DEVICE_NAME "/hca_type", "MetaRoCE\n");
	put_file(root, PORT "link_layer", "Ethernet\n");
	put_file(root, PORT "lid", "0x0\n");
	put_file(root, PORT "pkeys/0", "0xffff\n");
	put_parent(root, device->port.home.name);
	link_other_devices(root);
	close(root);
	hub_sysfs_update(device);
	return 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	remove(path);
	return 0;
}

void hub_sysfs_remove(const struct hub_device *device)
{
	nftw(device->sysfs, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}
