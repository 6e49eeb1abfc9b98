#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# NFS 4.2 over RDMA between the kernel's own client and server.

# shellcheck source=selftests/both/apps/lib.sh
. "$(dirname "$0")/../../both/apps/lib.sh"

EXPORT=$SCRATCH/export
MOUNT=$SCRATCH/mount
# Inline, either side of a page, and in chunks.
SIZES=(1 900 4095 4097 70000 1048577 2000000)
! full || SIZES+=(8000000)

# The server keeps its state under /var/lib, which is read-only in the guest.
run_server()
{
	set -e
	mount -t tmpfs tmpfs /var/lib
	mkdir -p /var/lib/nfs/v4recovery
	touch /var/lib/nfs/etab
	mount -t nfsd nfsd /proc/fs/nfsd
	exportfs -i -o rw,fsid=0,no_root_squash,insecure "$1:$2"
	rpc.nfsd --no-nfs-version 3 --grace-time 10 --rdma=20049 2
	trap 'rpc.nfsd 0; kill $!' TERM
	rpc.mountd --foreground --no-nfs-version 2 --no-nfs-version 3 &
	echo serving
	wait
}

client_is_connected()
{
	rdma resource show cm_id link "$H0_DEVICE/1" | grep -v 'state LISTEN' | grep -F '[rpcrdma]'
}

# Linux frees the client's transport at the unmount, but leaves its connection on the
# device's list until the peer has answered the disconnect, which loss delays.  If the
# device goes meanwhile, rpcrdma_remove_one() follows that entry to the freed transport.
client_has_let_go()
{
	! client_is_connected
}

# mounted COMMAND...: in a mount of its own, so that nothing comes from a cache.
mounted()
{
	local status=0

	on h0 mount --internal-only -t nfs4 "$H1_IP4:/" "$MOUNT" \
		-o "soft,vers=4.2,proto=rdma,port=20049,addr=$H1_IP4,clientaddr=$H0_IP4" || exit
	"$@" || status=$?
	client_is_connected || { echo "rdma resource does not show the connection" && status=1; }
	umount "$MOUNT" && return "$status"
}

# has_the_files DIRECTORY
has_the_files()
{
	(cd "$1" && sha256sum --check --quiet "$SCRATCH/sums")
}

checksummed_files()
{
	local size

	rm -f "$EXPORT"/*
	for size in "${SIZES[@]}"; do
		head -c "$size" /dev/urandom >"$SCRATCH/files/$size"
	done
	(cd "$SCRATCH/files" && sha256sum -- * >"$SCRATCH/sums") || exit

	export -f run_server
	start server h1 unshare --mount bash -c 'run_server "$@"' - "$H0_IP4" "$EXPORT"
	await "the server" says server '^serving'
	moves h0 h1 tx_bytes "${SIZES[-1]}" mounted cp "$SCRATCH"/files/* "$MOUNT"
	has_the_files "$EXPORT" || fail "what was written differs"
	moves h1 h0 tx_bytes "${SIZES[-1]}" mounted has_the_files "$MOUNT"
}

cases()
{
	check_rc "files written and read back over NFS" checksummed_files
}

lab_up
modprobe -a nfsd nfsv4 rpcrdma || bail_out "cannot load NFS"
mkdir "$EXPORT" "$MOUNT" "$SCRATCH/files"
mount -t tmpfs tmpfs "$EXPORT"
on_each_network cases
check "the client's connections end" await "the disconnect" client_has_let_go
umount --lazy "$EXPORT"
finish
