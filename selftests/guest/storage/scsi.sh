#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# iSER and SRP between the kernel's own initiators and target.

# shellcheck source=selftests/guest/storage/lib.sh
. "$(dirname "$0")/lib.sh"

TARGET=/sys/kernel/config/target
STORE=$TARGET/core/fileio_0/disk
IQN=iqn.2014-08.org.example:metaroce
ISER_PORT=3260
SRP_PORT=5555
SRP_INITIATOR=0000000000000001

add_store()
{
	modprobe -a sd_mod target_core_file ib_isert ib_iser ib_srpt ib_srp || exit
	prepare_target
	mkdir -p "$STORE" || exit
	echo "fd_dev_name=$BACKING,fd_dev_size=$((MIB << 20))" >"$STORE/control" &&
		echo 1 >"$STORE/enable"
}

# add_lun GROUP: of a target's ports.
add_lun()
{
	mkdir -p "$1/lun/lun_0" && ln -s "$STORE" "$1/lun/lun_0/disk"
}

remove_lun()
{
	echo 0 >"$1/enable" && rm "$1/lun/lun_0/disk" && rmdir "$1/lun/lun_0" "$1" "${1%/*}"
}

has_disk()
{
	disk=$(compgen -G '/dev/sd?')
}

lacks_disk()
{
	! has_disk
}

# open-iscsi's files are under /etc and /var, which the guest cannot write.
run_iscsid()
{
	mount -t tmpfs tmpfs /etc
	mount -t tmpfs tmpfs /var/lib
	mkdir -p /etc/iscsi /run/lock/iscsi
	touch /etc/iscsi/iscsid.conf
	echo "InitiatorName=$IQN-initiator" >/etc/iscsi/initiatorname.iscsi
	echo root:x:0:0::/:/bin/sh >/etc/passwd
	echo $$ >"$SCRATCH/iscsid.pid"
	exec iscsid --foreground
}

iser_initiator()
{
	local node=(iscsiadm -m node -T "$IQN" -p "$H1_IP4:$ISER_PORT" -I iser)

	export LD_LIBRARY_PATH=$UNPACKED/usr/lib/x86_64-linux-gnu:$UNPACKED/lib/x86_64-linux-gnu
	export SCRATCH IQN
	export -f run_iscsid
	# As it ends, iscsid kills its process group.
	start iscsid h0 setsid unshare --mount bash -ec run_iscsid
	await iscsid grep -q ISCSIADM /proc/net/unix
	node=(nsenter --mount --target "$(<"$SCRATCH/iscsid.pid")" "${node[@]}")

	dmesg --clear
	"${node[@]}" -o new && "${node[@]}" --login || exit
	await "the disk" has_disk
	verify_disk "$disk" 'conn error|ping timeout|iser.*fail'
	"${node[@]}" --logout || exit
	await "the disk to go" lacks_disk
}

iser()
{
	local group=$TARGET/iscsi/$IQN/tpgt_1 setting disk
	local portal=$group/np/$H1_IP4:$ISER_PORT

	add_lun "$group" && mkdir "$portal" && echo 1 >"$portal/iser" || exit
	for setting in authentication=0 generate_node_acls=1 demo_mode_write_protect=0; do
		echo "${setting#*=}" >"$group/attrib/${setting%=*}" || exit
	done
	echo 1 >"$group/enable" || exit
	iser_initiator
	rmdir "$portal" && remove_lun "$group"
}

srp()
{
	local guid group acl login disk host

	guid=$(cut -d: -f5- "/sys/class/infiniband/$H1_DEVICE/ports/1/gids/0")
	group=$TARGET/srpt/$guid/tpgt_1
	# Over rdma_cm, the target knows an initiator by the address that it connects to.
	acl=$group/acls/$H1_IP4
	add_lun "$group" && mkdir -p "$acl/lun_0" && ln -s "$group/lun/lun_0" "$acl/lun_0/disk" || exit
	echo "$SRP_PORT" >"$TARGET/srpt/discovery_auth/rdma_cm_port" && echo 1 >"$group/enable" || exit

	dmesg --clear
	guid=$(</sys/module/ib_srpt/parameters/srpt_service_guid)
	guid=${guid#0x}
	login=id_ext=$guid,ioc_guid=$guid,initiator_ext=$SRP_INITIATOR,src=$H0_IP4,dest=$H1_IP4:$SRP_PORT
	echo "$login" >"/sys/class/infiniband_srp/srp-$H0_DEVICE-1/add_target" || exit
	await "the disk" has_disk
	verify_disk "$disk" 'ib_srp.*(fail|reconnect|abort)'

	for host in /sys/class/srp_remote_ports/*; do
		echo 1 >"$host/delete" || exit
	done
	await "the disk to go" lacks_disk
	echo 0 >"$TARGET/srpt/discovery_auth/rdma_cm_port"
	rm "$acl/lun_0/disk" && rmdir "$acl/lun_0" "$acl" && remove_lun "$group"
}

remove_store()
{
	rmdir "$STORE" "${STORE%/*}" "$TARGET"/{iscsi,srpt} && rm "$BACKING" &&
		modprobe -r ib_isert ib_iser ib_srpt ib_srp
}

cases()
{
	check_rc "fio --verify on iSER" iser
	check_rc "fio --verify on SRP" srp
}

PATH=$PATH:$UNPACKED/sbin
lab_up --initial-namespace
check "the target has a disk" add_store
on_each_network cases
check "the target can be removed" remove_store
finish
