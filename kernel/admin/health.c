// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The health reporter "planes". It is in error while a plane that is not drained
 * has no link, is degraded (see nic/plane.c), or is silent: a connection gets no answer
 * on it though it does on others, and no peer has answered by it since.
 */
#include "admin.h"

static const char *fault_of(const struct mrv_plane_info *info)
{
	if (!info->up)
		return "down";
	if (info->totals.silent)
		return "silent";
	return info->totals.degraded ? "degraded" : NULL;
}

/* A message that runs out of memory is cut short, and devlink says so. */
static int diagnose_planes(struct devlink_health_reporter *reporter, struct devlink_fmsg *fmsg,
			   struct netlink_ext_ack *extack)
{
	struct mra_device *mra = devlink_health_reporter_priv(reporter);
	struct mrv_plane_info info;
	struct mrv_plane *plane;

	devlink_fmsg_arr_pair_nest_start(fmsg, "planes");
	mrv_for_each_plane(plane, mra->dev) {
		if (!mrv_plane_describe(plane, &info))
			continue;
		devlink_fmsg_obj_nest_start(fmsg);
		devlink_fmsg_u8_pair_put(fmsg, "plane", plane->index);
		devlink_fmsg_string_pair_put(fmsg, "netdev", info.name);
		devlink_fmsg_string_pair_put(fmsg, "state", fault_of(&info) ?: "up");
		devlink_fmsg_bool_pair_put(fmsg, "drained", info.drained);
		devlink_fmsg_obj_nest_end(fmsg);
	}
	devlink_fmsg_arr_pair_nest_end(fmsg);
	return 0;
}

const struct devlink_health_reporter_ops mra_reporter_ops = {
	.name = "planes",
	.diagnose = diagnose_planes,
};

void mra_health_update(struct mra_device *mra)
{
	unsigned long failed = 0;
	struct mrv_plane_info info;
	struct mrv_plane *plane;
	char text[64];

	mrv_for_each_plane(plane, mra->dev) {
		if (!mrv_plane_describe(plane, &info) || info.drained || !fault_of(&info))
			continue;
		__set_bit(plane->index, &failed);
		if (test_bit(plane->index, &mra->failed_planes))
			continue;
		snprintf(text, sizeof(text), "plane %u (%s) is %s", plane->index, info.name,
			 fault_of(&info));
		devlink_health_report(mra->reporter, text, NULL);
	}
	if (mra->failed_planes && !failed)
		devlink_health_reporter_state_update(mra->reporter,
						     DEVLINK_HEALTH_REPORTER_STATE_HEALTHY);
	mra->failed_planes = failed;
}
