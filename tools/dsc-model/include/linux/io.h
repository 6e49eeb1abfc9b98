/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the kernel's ionic_if.h and ionic_regs.h need in an ordinary program. */
#ifndef DSC_MODEL_LINUX_IO_H
#define DSC_MODEL_LINUX_IO_H

#include <linux/types.h>

#include <kernel_shim.h>

#define __iomem
#define __packed	__attribute__((__packed__))
#ifndef BIT_ULL
#define BIT_ULL(n)	(1ULL << (n))
#endif

/* Named by inline functions that nothing here calls. */
u32 ioread32(const void *from);
void iowrite32(u32 value, void *to);
void writeq(u64 value, void *to);

#endif /* DSC_MODEL_LINUX_IO_H */
