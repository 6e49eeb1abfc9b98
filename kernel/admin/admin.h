/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What an operator sees of a device: sysfs, devlink, counters and netlink. */
#ifndef MRA_ADMIN_H
#define MRA_ADMIN_H

#include <net/devlink.h>

#include "../verbs/device.h"

struct mra_device {
	struct mrv_device *dev;
	struct list_head link;	/* see parent.c */
	struct platform_device *pdev;
	struct kobject *net_dir;
	char net_link[IFNAMSIZ]; /* under RTNL */

	struct devlink *devlink;
	struct devlink_health_reporter *reporter;
	struct work_struct follow; /* updates the ports and the two masks below */
	struct devlink_port ports[MRT_MAX_PORTS];
	unsigned long registered_ports;
	unsigned long failed_planes;
	bool following;

	struct mutex bindings_lock; /* the three below, and the values of bound counters */
	u32 last_counter_id;
	struct list_head bindings;
	u64 in_bound_counters[MRT_NUM_COUNTERS];

	u64 next_ping_at;	/* for unprivileged users; under pings_lock */
};

struct mra_ping {
	struct mrn_route route;	/* only its addresses */
	const struct net *net;	/* of whoever asks */
	u32 plane;
	u32 qpn;
	u32 len;
	u32 timeout_ms;
	u16 entropy;		/* 0 for the device's next */
	bool rationed;		/* rate-limited, because the sender is unprivileged */

	u64 rtt;
	struct mrt_echo_hdr answer;
};

static inline struct mra_device *mra_of_devlink(struct devlink *devlink)
{
	return *(struct mra_device **)devlink_priv(devlink);
}

/* parent.c */
extern const struct mrv_admin mra_admin;
int mra_parents_init(void);
void mra_parents_exit(void);
bool mra_belongs_to(struct mrv_device *dev, const struct net *net);
int mra_site_in(struct mrv_device *dev, const struct net *net);
void mra_devices_withdraw(const struct metaroce_cc_ops *algorithm);
struct mrv_device *mra_device_get(const struct net *net, const char *name, u32 least_index);

/* params.c */
void mra_params_init(void);
int mra_params_register(struct devlink *devlink);
void mra_params_unregister(struct devlink *devlink);
u32 mra_setting_parse(const struct mrt_setting *setting, const char *text);
void mra_setting_format(const struct mrt_setting *setting, u32 value, char *text, size_t size);
void mra_setting_refuse(const struct mrt_setting *setting, struct netlink_ext_ack *extack);
int mra_read_encapsulation(const char *name, struct netlink_ext_ack *extack);
int mra_check_udp_port(u32 port, struct netlink_ext_ack *extack);

/* devlink.c */
int mra_devlink_create(struct mra_device *mra);
void mra_devlink_destroy(struct mra_device *mra);
void mra_planes_changed(struct mrv_device *dev);

/* health.c */
extern const struct devlink_health_reporter_ops mra_reporter_ops;
void mra_health_update(struct mra_device *mra);

/* counters.c */
extern const struct ib_device_ops mra_counter_ops;

/* resource.c */
extern const struct ib_device_ops mra_resource_ops;

/* ping.c */
int mra_ping(struct mrv_device *dev, struct mra_ping *ping);

/* algorithms.c */
int mra_algorithm_add(const struct metaroce_cc_ops *ops);
void mra_algorithm_remove(const struct metaroce_cc_ops *ops);
const char *mra_algorithm_name(u32 number);

/* bpf.c */
void mra_bpf_init(void);
const char *mra_bpf_lacks(void);

/* netlink.c */
int mra_netlink_init(void);
void mra_netlink_exit(void);

#endif /* MRA_ADMIN_H */
