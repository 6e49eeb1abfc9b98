/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* All that the transport takes from the kernel, or from a stand-in for it. */
#ifndef MRT_ENV_H
#define MRT_ENV_H

#ifdef __KERNEL__
#include <linux/atomic.h>
#include <linux/bitops.h>
#include <linux/bug.h>
#include <linux/build_bug.h>
#include <linux/errno.h>
#include <linux/kernel.h>
#include <linux/list.h>
#include <linux/log2.h>
#include <linux/math64.h>
#include <linux/stddef.h>
#include <linux/string.h>
#include <linux/time64.h>
#include <linux/types.h>

#include "../compat.h"
#else
#include <kernel_shim.h>
#endif

#endif /* MRT_ENV_H */
