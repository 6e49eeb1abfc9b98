#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# NVMe over Fabrics between the kernel's own host and target.

# shellcheck source=selftests/guest/storage/lib.sh
. "$(dirname "$0")/lib.sh"

NQN=nqn.2014-08.org.example:metaroce
HOST_ID=$(</proc/sys/kernel/random/uuid)
SUBSYSTEM=/sys/kernel/config/nvmet/subsystems/$NQN
PORT=/sys/kernel/config/nvmet/ports/1

add_target()
{
	modprobe -a nvmet-rdma nvme-rdma
	prepare_target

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

verified_io()
{
	local disk

	dmesg --clear
	nvme connect -t rdma -n "$NQN" -a "$H1_IP4" -s 4420 -w "$H0_IP4" \
		--hostid "$HOST_ID" --hostnqn "$NQN-host" || exit
	await "the disk" has_disk
	verify_disk "$disk" 'nvme.*(error recovery|timeout|failed)'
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
