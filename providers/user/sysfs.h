/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The files by which programs look at a device. preload/files.c leads them to the hub's. */
#ifndef MRU_SYSFS_H
#define MRU_SYSFS_H

#include "config.h"

#define MRU_SYSFS_CLASS		"/sys/class/infiniband"
#define MRU_SYSFS_DEVICE	MRU_SYSFS_CLASS "/" MRU_DEVICE_NAME
#define MRU_UVERBS_NAME		"uverbs-" MRU_DEVICE_NAME
#define MRU_UVERBS_NODE		"/dev/infiniband/" MRU_UVERBS_NAME
#define MRU_CM_NODE		"/dev/infiniband/rdma_cm"

#endif /* MRU_SYSFS_H */
