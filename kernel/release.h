/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The Makefile's RELEASE, for DKMS and the kernel's tree, which build without that file. */
#ifndef METAROCE_RELEASE_H
#define METAROCE_RELEASE_H

#define METAROCE_RELEASE "0.1.0"

#endif /* METAROCE_RELEASE_H */
