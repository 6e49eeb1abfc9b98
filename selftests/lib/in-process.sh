#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# What selftests/lib/tap.sh does otherwise when the devices are inside the programs.
# selftests/lib/sandbox has set the scene.

as_user=()
[[ ! ${SELFTEST_USER-} ]] ||
	as_user=(setpriv --reuid "$SELFTEST_USER" --regid "$SELFTEST_USER" --clear-groups)
chmod 1777 "$SCRATCH"

# An MPI launcher enters the hosts' namespaces. Its ranks have no such rights.
LAUNCHER_CAPS=+sys_admin,+net_admin
# shellcheck disable=SC2034 # for the scripts that source this
[[ ! ${SELFTEST_USER-} ]] ||
	as_launcher=("${as_user[@]}" --inh-caps "$LAUNCHER_CAPS" --ambient-caps "$LAUNCHER_CAPS")

# A sanitizer's library must be loaded before ours.
sanitized=()
if [[ ${SELFTEST_FLAVOUR-} ]]; then
	sanitized=(env "LD_PRELOAD=$(gcc -print-file-name="lib$SELFTEST_FLAVOUR.so")")
	export ASAN_OPTIONS=detect_leaks=0:log_path=$SCRATCH/sanitizer
	export TSAN_OPTIONS=die_after_fork=0:report_thread_leaks=0:atexit_sleep_ms=0
	TSAN_OPTIONS+=:log_path=$SCRATCH/sanitizer
	# A test and a device take turns at registered memory, and TSan cannot see the packets that
	# order them.  selftests/native/nic/threads.c checks the NIC's copies.
	printf 'race_top:%s\n' selftests/ memcpy memset >"$SCRATCH/suppressions"
	# rping and mckey close a channel on which a thread of their own still waits.
	echo race:rdma_destroy_event_channel >>"$SCRATCH/suppressions"
	TSAN_OPTIONS+=:intercept_memcmp=0:suppressions=$SCRATCH/suppressions
	export UBSAN_OPTIONS=log_path=$SCRATCH/sanitizer
fi

# shellcheck disable=SC2034 # for the scripts that source this
with_library=("${sanitized[@]}" metaroce run --netdev lo -- env METAROCE_NETDEVS=eth0)
holders=()

hosts()
{
	sed -n 's/^H\([0-9]*\)_DEVICE=.*/h\1/p' /run/lab/env
}

release_devices()
{
	((${#holders[@]})) || return 0
	kill "${holders[@]}" && wait "${holders[@]}"
	holders=()
} 2>/dev/null

# use_device OPTION...: of "metaroce run", for the programs that are started from now on.
# An idle program on each host keeps the device, and so its counters, between them.
use_device()
{
	local host line idle

	release_devices
	with_device=("${as_user[@]}" "${sanitized[@]}" metaroce run "$@" --)
	# shellcheck disable=SC2034
	as_rank=(setpriv --inh-caps=-all --ambient-caps=-all metaroce run "$@" --)
	[[ ! ${SELFTEST_DPDK-} ]] || with_device=("$TOP/selftests/lib/run-by-host" "$@" --)
	for host in $(hosts); do
		idle=ibv_asyncwatch
		! on_dpdk "$host" || idle=$TOP/selftests/lib/keep-device
		exec {holder}< <(exec nsenter --net="/run/netns/$host" "${with_device[@]}" "$idle")
		holders+=($!)
		read -r line <&"$holder"
		[[ $line == mru0:* ]] || bail_out "no device on $host"
	done
}

on_dpdk()
{
	[[ ${SELFTEST_DPDK-} && /run/netns/$1 -ef /run/netns/$SELFTEST_DPDK ]]
}

# The variables are for run-by-host, and for selftests/lib/lab.c.
prepare_for_dpdk()
{
	local host=$SELFTEST_DPDK ip4 ip6

	ip4=$(of "$host" IP4) ip6=$(of "$host" IP6)
	export DPDK_EAL="--no-huge --no-pci --vdev=net_af_packet0,iface=eth0,blocksz=16384,framesz=16384"
	export DPDK_ADDRESSES=$ip4/24,$ip6/64 DPDK_GATEWAYS=${ip4%2}1,${ip6%2}1
	DPDK_MTU=$(on "$host" ip -json link show eth0 | grep -oP '"mtu":\K\d+')
	export DPDK_MTU
	# A packet socket would get a whole batch as one frame.
	on switch ethtool -K "$host" tx-udp-segmentation off tx-gso-list off
}

adopt_lab()
{
	local name

	if [[ ${SELFTEST_ONE_HOST-} ]]; then
		mount --bind /run/netns/h0 /run/netns/h1
		for name in IP4 IP6 CONTROL; do
			printf -v "H1_$name" %s "$(of h0 "$name")"
		done
	fi
	[[ ! ${SELFTEST_DPDK-} ]] || prepare_for_dpdk
	if [[ ${H0_PLANES-} ]]; then
		use_device --netdev "$H0_NETDEV" --plane "$H0_PLANES"
		with_library+=("METAROCE_NETDEVS=$H0_NETDEV" "METAROCE_PLANES=$H0_PLANES")
	else
		use_device --netdev eth0
	fi
}

make_network_faulty()
{
	use_device --netdev eth0 --impair loss=1,delay=1ms,reorder=10
}

# Of the device that was last joined, which comes first.
read_counter()
{
	count=$(on "$1" metaroce --json stats) || exit
	[[ $count =~ \"$2\":([0-9]+) ]] || fail "$1 has no counter $2"
	count=${BASH_REMATCH[1]}
}

sanitizers_are_silent()
{
	! grep -s . "$SCRATCH"/sanitizer.*
}

# shellcheck disable=SC2154 # selftests/lib/tap.sh counts
finish()
{
	[[ ! ${SELFTEST_FLAVOUR-} ]] || check "no report from $SELFTEST_FLAVOUR" sanitizers_are_silent
	echo "1..$tap_count"
	exit $((tap_failures > 0))
}
