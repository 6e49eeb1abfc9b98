# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# lib.sh, and the means to check a disk that the kernel's own target serves from $BACKING.

# shellcheck source=selftests/both/apps/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../both/apps/lib.sh"

BACKING=/dev/shm/backing
MIB=2
! full || MIB=16

prepare_target()
{
	mountpoint -q /sys/kernel/config || mount -t configfs configfs /sys/kernel/config
	truncate -s "${MIB}M" "$BACKING"
}

switched_bytes()
{
	lab counts | awk '{ sum += $3 } END { print sum }'
}

# verify_disk DISK REGEX: REGEX matches what the kernel logs if the connection fails.
verify_disk()
{
	local before

	before=$(switched_bytes)
	start fio h0 fio --name verify --filename "$1" --direct 1 --ioengine libaio \
		--iodepth 16 --rw randwrite --bsrange 4k-256k --verify crc32c --verify_fatal 1 \
		--verify_state_save 0 --randrepeat 0
	succeeds fio
	expect_match "$output" 'READ: .* io=[1-9]'
	cmp "$1" "$BACKING" || exit

	# The initiator would hide a failed connection by making another.
	! dmesg | grep -E "$2" || fail "the connection failed"
	# The two addresses are local to each other, so the switch could have been bypassed.
	expect "$(switched_bytes)" -ge $((before + 2 * MIB * 2 ** 20)) "bytes through the switch"
}
