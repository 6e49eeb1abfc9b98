#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# NVMe over Fabrics between the kernel's own host and target.

# shellcheck source=selftests/apps/lib.sh
. "$(dirname "$0")/lib.sh"

NQN=nqn.2014-08.org.example:metaroce
HOST_ID=$(</proc/sys/kernel/random/uuid)
SUBSYSTEM=/sys/kernel/config/nvmet/subsystems/$NQN
PORT=/sys/kernel/config/nvmet/ports/1
BACKING=/dev/shm/nvme-backing
MIB=2
! full || MIB=16

add_target()
{
	modprobe -a nvmet-rdma nvme-rdma
	mountpoint -q /sys/kernel/config || mount -t configfs configfs /sys/kernel/config
	truncate -s "${MIB}M" "$BACKING"

	mkdir "$SUBSYSTEM" "$SUBSYSTEM/namespaces/1" "$PORT"
	echo 1 >"$SUBSYSTEM/attr_allow_any_host"
	echo -n "$BACKING" >"$SUBSYSTEM/namespaces/1/device_path"
	echo 1 >"$SUBSYSTEM/namespaces/1/buffered_io"
	echo 1 >"$SUBSYSTEM/namespaces/1/enable"

	echo rdma >"$PORT/addr_trtype"
	echo ipv4 >"$PORT/addr_adrfam"
	echo "$H1_IP4" >"$PORT/addr_traddr"
	echo 4420 >"$PORT/addr_trsvcid"
	ln -s "$SUBSYSTEM" "$PORT/subsystems/"
	expect_match "$(rdma resource show cm_id)" "state LISTEN .*$H1_IP4:4420"
}

remove_target()
{
	rm "$PORT/subsystems/$NQN" && rmdir "$PORT" "$SUBSYSTEM/namespaces/1" "$SUBSYSTEM" &&
		rm "$BACKING"
}

has_disk()
{
	disk=$(compgen -G '/dev/nvme*n1')
}

switched_bytes()
{
	lab counts | awk '{ sum += $3 } END { print sum }'
}

verified_io()
{
	local disk before

	before=$(switched_bytes)
	dmesg --clear
	nvme connect -t rdma -n "$NQN" -a "$H1_IP4" -s 4420 -w "$H0_IP4" \
		--hostid "$HOST_ID" --hostnqn "$NQN-host" || exit
	await "the disk" has_disk
	start fio h0 fio --name verify --filename "$disk" --direct 1 --ioengine libaio \
		--iodepth 16 --rw randwrite --bsrange 4k-256k --verify crc32c --verify_fatal 1 \
		--verify_state_save 0 --randrepeat 0
	succeeds fio
	expect_match "$output" 'READ: .* io=[1-9]'
	cmp "$disk" "$BACKING" || exit

	# The host would hide a failed connection by making another.
	! dmesg | grep -E 'nvme.*(error recovery|timeout|failed)' || fail "the connection failed"
	# The two addresses are local to each other, so the switch could have been bypassed.
	expect "$(switched_bytes)" -ge $((before + 2 * MIB * 2 ** 20)) "bytes through the switch"
}

disconnect()
{
	expect_match "$(nvme disconnect -n "$NQN")" "disconnected 1 controller"
}

cases()
{
	check_rc "fio --verify on NVMe over Fabrics" verified_io
	check "nvme disconnect, $network network" disconnect
}

lab_up --initial-namespace
check "the target listens" add_target
on_each_network cases
check "the target can be removed" remove_target
finish
