// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The life of a function and its firmware, and the end of the process. */
#include <stdarg.h>
#include <stdlib.h>

#include "model.h"

#define GENERATION_STEP 0x10

void die(const char *format, ...)
{
	va_list args;

	fputs("dsc-model: ", stderr);
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
	fputc('\n', stderr);
	exit(EXIT_FAILURE);
}

void violation(const struct function *fn, const char *format, ...)
{
	char text[256];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	die("function %d: the driver broke the interface: %s", fn->number, text);
}

void demand_zero(const struct function *fn, const void *bytes, size_t len, const char *what)
{
	for (size_t i = 0; i < len; i++)
		demand(fn, !((const u8 *)bytes)[i], "%s is reserved, and not zero", what);
}

/* SplitMix64 */
u32 random_below(struct function *fn, u32 limit)
{
	u64 x = fn->random += 0x9e3779b97f4a7c15;

	x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
	x = (x ^ x >> 27) * 0x94d049bb133111eb;
	return (x ^ x >> 31) % limit;
}

void function_init(struct function *fn, int number)
{
	const u8 mac[ETH_ALEN] = { 0x02, 0xd5, 0xc0, 0, 0, number };
	union ionic_dev_info_regs info = {
		.signature = IONIC_DEV_INFO_SIGNATURE,
		.version = IONIC_DEV_INFO_VERSION,
		.asic_type = IONIC_ASIC_TYPE_CAPRI,
		.fw_status = IONIC_FW_STS_F_RUNNING,
		.fw_version = "dsc-model",
	};

	fn->number = number;
	fn->random = number;
	memcpy(fn->mac, mac, sizeof(mac));
	snprintf(info.serial_num, sizeof(info.serial_num), "MODEL%d", number);
	fn->regs.info = info;
	function_reset_all(fn);
}

void function_reset(struct function *fn)
{
	memset(&fn->session, 0, sizeof(fn->session));
	fn->set.hang = 0;
	link_update(fn);
}

/* As PCI resets it. */
void function_reset_all(struct function *fn)
{
	function_reset(fn);
	config_reset(fn);
	interrupt_reset(fn);
}

bool firmware_runs(const struct function *fn)
{
	return fn->regs.info.fw_status & IONIC_FW_STS_F_RUNNING;
}

void firmware_stop(struct function *fn)
{
	fn->regs.info.fw_status &= ~IONIC_FW_STS_F_RUNNING;
	fn->restarted = true;
	fn->unnoticed = true;
	function_reset(fn);
}

void firmware_start(struct function *fn)
{
	if (!firmware_runs(fn))
		fn->regs.info.fw_status += GENERATION_STEP | IONIC_FW_STS_F_RUNNING;
}

/* Can it reach memory? */
bool function_works(const struct function *fn)
{
	return firmware_runs(fn) && config_is_master(fn) && !fn->set.all_ones;
}

/* Does what the doorbells have asked for. */
void function_run(struct function *fn)
{
	struct lif *lif = &fn->session.lif;

	if (!function_works(fn))
		return;
	admin_run(fn, &lif->queues[IONIC_QTYPE_ADMINQ][0]);
	for (int i = 0; i < MAX_QUEUES; i++)
		transmit_run(fn, &lif->queues[IONIC_QTYPE_TXQ][i]);
}
