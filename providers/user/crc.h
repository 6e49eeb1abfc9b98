/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* zlib's CRC-32, which both the mCRC and the ICRC are. @crc is 0, or that of what came before. */
#ifndef MRU_CRC_H
#define MRU_CRC_H

#include <stddef.h>
#include <stdint.h>

uint32_t mru_crc(uint32_t crc, const void *data, size_t len);

/* Copies as well. The CRC is that of the copy, even if @from changes meanwhile. */
uint32_t mru_crc_copy(uint32_t crc, void *to, const void *from, size_t len);

#endif /* MRU_CRC_H */
