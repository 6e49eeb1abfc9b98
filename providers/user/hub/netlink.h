/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* One netlink request and its answers. The hub and the metaroce program both link this. */
#ifndef MRU_NETLINK_H
#define MRU_NETLINK_H

#include <libmnl/libmnl.h>

/*
 * Sends @request on @bus, such as NETLINK_ROUTE, and gives each answer to @take, which may be
 * NULL. It ends at an ack, at the end of a dump, or when @take returns MNL_CB_STOP. Returns 0
 * or a negative errno. Only one thread may call it, because the buffer is static.
 */
int mru_ask_kernel(int bus, const struct nlmsghdr *request, mnl_cb_t take, void *data);

#endif /* MRU_NETLINK_H */
