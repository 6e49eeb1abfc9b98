// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Commands, from the window in BAR 0 and from the admin queue. */
#include "model.h"

/* Where ionic_if.h's unions put a command, and whether it may come before IDENTIFY. */
enum {
	WINDOW = BIT(0),
	ADMIN = BIT(1),
	EARLY = BIT(2),
};

static u8 nop(struct function *fn, const void *command, void *completion)
{
	const struct ionic_nop_cmd *cmd = command;

	demand_reserved(fn, cmd->rsvd);
	return IONIC_RC_SUCCESS;
}

static u8 init(struct function *fn, const void *command, void *completion)
{
	fn->session.initialised = true;
	fn->restarted = false;
	return nop(fn, command, completion);
}

static u8 reset(struct function *fn, const void *command, void *completion)
{
	function_reset(fn);
	fn->unnoticed = false;
	return nop(fn, command, completion);
}

static u8 port_init(struct function *fn, const void *command, void *completion)
{
	const struct ionic_port_init_cmd *cmd = command;
	struct ionic_port_info *info = dma(fn, cmd->info_pa, sizeof(*info));

	demand_reserved(fn, cmd->rsvd);
	demand_reserved(fn, cmd->rsvd2);
	demand(fn, !cmd->index, "there is no port %u", cmd->index);
	memset(info, 0, sizeof(*info));
	memcpy(&info->config, (u8 *)&fn->regs + offsetof(union ionic_dev_regs, devcmd.data),
	       sizeof(info->config));
	demand(fn, info->config.speed == LINK_MBPS && info->config.mtu == MAX_FRAME,
	       "PORT_INIT without the configuration that PORT_IDENTIFY gave");
	fn->session.port_info = cmd->info_pa;
	return IONIC_RC_SUCCESS;
}

static u8 port_reset(struct function *fn, const void *command, void *completion)
{
	fn->session.port_info = 0;
	fn->session.port_up = false;
	link_update(fn);
	return nop(fn, command, completion);
}

static u8 port_setattr(struct function *fn, const void *command, void *completion)
{
	const struct ionic_port_setattr_cmd *cmd = command;

	demand_reserved(fn, cmd->rsvd);
	demand(fn, !cmd->index && fn->session.port_info, "port %u has had no PORT_INIT",
	       cmd->index);
	demand(fn, cmd->attr <= IONIC_PORT_ATTR_STATS_CTRL, "a port has no attribute %u",
	       cmd->attr);
	if (cmd->attr != IONIC_PORT_ATTR_STATE)
		return IONIC_RC_ENOSUPP;
	demand(fn, cmd->state <= IONIC_PORT_ADMIN_STATE_UP, "a port has no state %u", cmd->state);
	fn->session.port_up = cmd->state == IONIC_PORT_ADMIN_STATE_UP;
	link_update(fn);
	return IONIC_RC_SUCCESS;
}

static u8 unsupported(struct function *fn, const void *command, void *completion)
{
	return IONIC_RC_ENOSUPP;
}

/* Commands for RDMA, VFs and clocks are absent: their capabilities are not offered. */
static const struct command {
	const char *name;
	command_fn *run;
	u8 flags;
	u8 variant;	/* the offset of the byte that says what it does, or 0 */
} commands[256] = {
#define BY(cmd, field) offsetof(struct ionic_##cmd##_cmd, field)
	[IONIC_CMD_NOP] = { "NOP", nop, WINDOW | ADMIN | EARLY, 0 },
	[IONIC_CMD_IDENTIFY] = { "IDENTIFY", identify, WINDOW | EARLY, BY(dev_identify, ver) },
	[IONIC_CMD_INIT] = { "INIT", init, WINDOW, 0 },
	[IONIC_CMD_RESET] = { "RESET", reset, WINDOW | EARLY, 0 },
	[IONIC_CMD_GETATTR] = { "GETATTR", unsupported, WINDOW, 0 },
	[IONIC_CMD_SETATTR] = { "SETATTR", unsupported, WINDOW, 0 },
	[IONIC_CMD_PORT_IDENTIFY] = { "PORT_IDENTIFY", port_identify, WINDOW,
		BY(port_identify, ver) },
	[IONIC_CMD_PORT_INIT] = { "PORT_INIT", port_init, WINDOW, 0 },
	[IONIC_CMD_PORT_RESET] = { "PORT_RESET", port_reset, WINDOW | EARLY, 0 },
	[IONIC_CMD_PORT_GETATTR] = { "PORT_GETATTR", unsupported, WINDOW, 0 },
	[IONIC_CMD_PORT_SETATTR] = { "PORT_SETATTR", port_setattr, WINDOW, BY(port_setattr, attr) },
	[IONIC_CMD_LIF_IDENTIFY] = { "LIF_IDENTIFY", lif_identify, WINDOW, BY(lif_identify, ver) },
	[IONIC_CMD_LIF_INIT] = { "LIF_INIT", lif_init, WINDOW, 0 },
	[IONIC_CMD_LIF_RESET] = { "LIF_RESET", lif_reset, WINDOW | EARLY, 0 },
	[IONIC_CMD_LIF_GETATTR] = { "LIF_GETATTR", lif_getattr, ADMIN, BY(lif_getattr, attr) },
	[IONIC_CMD_LIF_SETATTR] = { "LIF_SETATTR", lif_setattr, ADMIN, BY(lif_setattr, attr) },
	[IONIC_CMD_RX_MODE_SET] = { "RX_MODE_SET", rx_mode_set, ADMIN, 0 },
	[IONIC_CMD_RX_FILTER_ADD] = { "RX_FILTER_ADD", rx_filter_add, ADMIN,
		BY(rx_filter_add, match) },
	[IONIC_CMD_RX_FILTER_DEL] = { "RX_FILTER_DEL", rx_filter_del, ADMIN, 0 },
	[IONIC_CMD_Q_IDENTIFY] = { "Q_IDENTIFY", q_identify, WINDOW, BY(q_identify, type) },
	[IONIC_CMD_Q_INIT] = { "Q_INIT", q_init, WINDOW | ADMIN, BY(q_init, type) },
	[IONIC_CMD_Q_CONTROL] = { "Q_CONTROL", q_control, ADMIN, BY(q_control, oper) },
	[IONIC_CMD_QOS_CLASS_IDENTIFY] = { "QOS_CLASS_IDENTIFY", unsupported, WINDOW, 0 },
	[IONIC_CMD_FW_DOWNLOAD] = { "FW_DOWNLOAD", unsupported, WINDOW | ADMIN, 0 },
	[IONIC_CMD_FW_CONTROL] = { "FW_CONTROL", unsupported, WINDOW | ADMIN, 0 },
};

static u8 execute(struct function *fn, u8 channel, const union ionic_dev_cmd *cmd, void *comp)
{
	const struct command *command = &commands[cmd->cmd.opcode];
	u8 variant = command->variant ? ((const u8 *)cmd)[command->variant] : 0;

	demand(fn, command->flags & channel, "opcode %u is no command for the %s",
	       cmd->cmd.opcode, channel == ADMIN ? "admin queue" : "window");
	fn->sent[channel == ADMIN][cmd->cmd.opcode][variant] = true;

	if (fn->refusals < fn->set.eagain) {
		fn->refusals++;
		fn->count.eagains++;
		return IONIC_RC_EAGAIN;
	}
	fn->refusals = 0;
	if (fn->unnoticed && cmd->cmd.opcode != IONIC_CMD_RESET)
		return IONIC_RC_ERROR;
	demand(fn, command->flags & EARLY || fn->session.identified, "%s before IDENTIFY",
	       command->name);
	return command->run(fn, cmd, comp);
}

void window_run(struct function *fn)
{
	union ionic_dev_cmd cmd = fn->regs.devcmd.cmd;
	union ionic_dev_cmd_comp comp = {};

	demand(fn, !fn->regs.devcmd.done, "a command while 'done' was still set");
	comp.status = execute(fn, WINDOW, &cmd, &comp);
	fn->regs.devcmd.comp = comp;
	fn->regs.devcmd.done = IONIC_DEV_CMD_DONE;
}

void admin_run(struct function *fn, struct queue *q)
{
	while (q->enabled && q->tail != q->head) {
		union ionic_dev_cmd_comp comp = {};
		union ionic_dev_cmd cmd;

		memcpy(&cmd, dma(fn, q->ring + q->tail * sizeof(cmd), sizeof(cmd)), sizeof(cmd));
		comp.status = execute(fn, ADMIN, &cmd, &comp);
		comp.comp.comp_index = q->tail;
		q->tail = queue_next(q, q->tail);
		queue_complete(fn, q, &comp);
	}
}

/* Lists the kinds of command sent since the last report. */
void commands_report(struct function *fn, FILE *to)
{
	for (int admin = 0; admin < 2; admin++)
		for (int opcode = 0; opcode < 256; opcode++)
			for (int variant = 0; variant < 256; variant++)
				if (fn->sent[admin][opcode][variant])
					fprintf(to, " %s:%s:%d", admin ? "admin" : "window",
						commands[opcode].name, variant);
	memset(fn->sent, 0, sizeof(fn->sent));
}
