// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The files that hold PSP's master keys. */
#include <fcntl.h>
#include <unistd.h>

#include "config.h"

bool mru_config_read_keys(struct mru_config *config, struct mru_complaint *complaint)
{
	const char *list = getenv(MRU_ENV_KEYS) ?: "";

	for (u32 slot = 0; *list; slot++) {
		size_t len = strcspn(list, "\n");

		if (slot == MRN_KEY_SLOTS)
			return mru_complain(complaint, "a device has at most two keys");
		if (len >= sizeof(config->key_files[slot]))
			return mru_complain(complaint, "'%.20s...' is too long", list);
		memcpy(config->key_files[slot], list, len);
		list += len + !!list[len];
	}
	if (config->encapsulation == MRN_PSP && !*config->key_files[0])
		return mru_complain(complaint,
				    "psp needs --key FILE; 'metaroce key new FILE' makes one");
	return true;
}

/*
 * Reads a key from a file or a pipe. Any byte can be part of a key, so a line end is not
 * stripped: it makes the file too long.
 */
bool mru_key_read(const char *path, u8 key[MRN_MASTER_LEN], struct mru_complaint *complaint)
{
	int error, fd = open(path, O_RDONLY | O_CLOEXEC);
	u8 bytes[MRN_MASTER_LEN + 1];
	ssize_t got = fd < 0 ? -1 : 1;
	size_t len = 0;

	while (got > 0 && len < sizeof(bytes)) {
		got = read(fd, bytes + len, sizeof(bytes) - len);
		len += max_t(ssize_t, got, 0);
	}
	error = errno;
	if (fd >= 0)
		close(fd);
	memcpy(key, bytes, min_t(size_t, len, MRN_MASTER_LEN));
	explicit_bzero(bytes, sizeof(bytes));
	if (got < 0)
		return mru_complain(complaint, "%s: %s", path, strerror(error));
	return len == MRN_MASTER_LEN ||
	       mru_complain(complaint,
			    "%s: a key is exactly %d bytes, not text; 'metaroce key new' makes one",
			    path, MRN_MASTER_LEN);
}
