#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# guest.sh [--planes] [--unordered] [--framing NAME] [OPTION...]
#
# Run the suite against this driver, between two namespaces of its own.  They
# are joined by a veth pair, or with --planes by four under a bond.  --unordered
# gives the bare protocol: no ordered placement, and undeclared padding of Sends.
# --framing sets the device to ethernet, esun or psp, and runs the cases for that.
# The other options are those of run; without any, it runs the cases that a busy
# host cannot fail.
#
# Under selftests/lib/sandbox it judges the device inside the agent, which needs
# no bond for its planes.  A DPDK port there does not follow its link, and so
# goes without --planes.

set -uo pipefail

HERE=$(realpath "$(dirname "$0")")
DEVICE=mrconf
NETNS=conformance
DEVICE_MAC=02:00:00:09:00:01
PEER_MAC=02:00:00:09:00:02
DEVICE_ADDRESSES=(fd00:9::1/64 fd00:9::4/64 10.9.0.1/24)
PEER_ADDRESSES=(fd00:9::2/64 fd00:9::3/64 10.9.0.2/24)

clean_up()
{
	if [[ $holder ]]; then
		kill "$holder"
	else
		rdma link del "$DEVICE"
	fi
	ip netns del "$NETNS-device"
	ip netns del "$NETNS-peer"
	rm -rf "$keys"
} 2>/dev/null

# addresses INTERFACE "OWN..." "OTHERS..." OTHER-MAC: commands for ip.
addresses()
{
	local address

	echo "link set $1 up"
	for address in $2; do
		[[ $address == *:* ]] && address+=" nodad"
		echo "address add $address dev $1"
	done
	for address in $3; do
		echo "neighbour add ${address%/*} lladdr $4 dev $1"
	done
}

# Of a kernel device.
set_framing()
{
	local slot

	[[ $framing != udp ]] || return 0
	for slot in ${keys:+0 1}; do
		$in_device metaroce -d "$DEVICE" key set "$slot" "$keys/$slot" || return
	done
	$in_device metaroce -d "$DEVICE" set "encapsulation=$framing"
}

# The peer has no bond, but the same addresses on every cable.
set_up()
{
	local cable

	[[ $netdev != bond0 ]] || modprobe bonding max_bonds=0 || return
	{
		echo "netns add $NETNS-device"
		echo "netns add $NETNS-peer"
		for cable in "${cables[@]}"; do
			echo "link add $cable netns $NETNS-device mtu 4200 address $DEVICE_MAC" \
				"type veth peer $cable netns $NETNS-peer mtu 4200 address $PEER_MAC"
		done
	} | ip -batch - || return
	for cable in "${cables[@]}"; do
		addresses "$cable" "${PEER_ADDRESSES[*]}" "${DEVICE_ADDRESSES[*]}" "$DEVICE_MAC"
	done | ip -netns "$NETNS-peer" -batch - || return
	{
		if [[ $netdev == bond0 ]]; then
			echo "link add bond0 mtu 4200 type bond mode broadcast miimon 100"
			printf 'link set %s master bond0\n' "${cables[@]}"
		fi
		for cable in ${netdev//,/ }; do
			addresses "$cable" "${DEVICE_ADDRESSES[*]}" "${PEER_ADDRESSES[*]}" "$PEER_MAC"
		done
	} | ip -netns "$NETNS-device" -batch - || return
	# The device takes this hop limit over the program's, and must not send its high bit.
	$in_device sysctl -qw net.ipv6.conf.{eth0,eth1,eth2,eth3,bond0}.hop_limit=255 --ignore || return
	if [[ ! $with_device ]]; then
		$in_device rdma link add "$DEVICE" type metaroce netdev "$netdev" && set_framing
		return
	fi
	# Without a bond, it is the addresses' own netdevs that go down.
	$in_device sysctl -qw net.ipv6.conf.all.keep_addr_on_down=1 \
		net.ipv6.conf.{eth0,eth1,eth2,eth3}.accept_dad=0 --ignore || return
	# An idle program keeps the device, and so its settings.
	# shellcheck disable=SC2086 # several words each
	exec {held}< <(exec $in_device $with_device $idle)
	holder=$!
	read -ru "$held"
}

[[ ! ${SELFTEST_IN_PROCESS-} ]] || DEVICE=mru0
in_device="nsenter --net=/run/netns/$NETNS-device"
control="$in_device '$HERE/metaroce-control' $DEVICE"
options=(--path "fd00:9::1,fd00:9::2" --path "10.9.0.1,10.9.0.2" --path "fd00:9::1,fd00:9::3"
	 --path "fd00:9::4,fd00:9::2")
framing=udp
keys=
run_options=
rights=
with_device=
holder=
netdev=eth0
cables=(eth0)

if [[ ${1-} == --planes ]]; then
	netdev=bond0
	cables=(eth0 eth1 eth2 eth3)
	control+=" --planes '${cables[*]}'"
	options+=("${cables[@]/#/--plane=}")
	shift
fi
if [[ ${1-} == --unordered ]]; then
	control+=" ordered_placement=0 undeclared_padding=1"
	shift
else
	options+=(--departure ordering.acked_write_is_in_memory
		  --departure packets.undeclared_padding_of_a_send)
fi
if [[ ${1-} == --framing && $# -ge 2 ]]; then
	framing=$2
	options+=(--framing "$framing")
	run_options="--set encapsulation=$framing"
	shift 2
fi
case $framing in
ethernet | esun)
	options+=(--cable "eth0,$DEVICE_MAC")
	rights="--inh-caps +net_raw --ambient-caps +net_raw"
	;;
psp)
	rights="--inh-caps +net_bind_service --ambient-caps +net_bind_service"
	keys=$(mktemp -d) || exit 2
	for slot in 0 1; do
		(umask 077 && head -c 32 /dev/urandom >"$keys/$slot")
		options+=(--key "$keys/$slot")
		run_options+=" --key $keys/$slot"
	done
	[[ ! ${SELFTEST_USER-} ]] || chown -R "$SELFTEST_USER" "$keys"
	;;
esac
(($#)) || set -- --untimed
if [[ $DEVICE == mru0 ]]; then
	netdev=$(IFS=, && echo "${cables[*]}")
	with_device="metaroce run --netdev $netdev $run_options --"
	idle=ibv_asyncwatch
	if [[ ${SELFTEST_DPDK-} ]]; then
		with_device="metaroce run --dpdk=--no-huge --dpdk=--no-pci --mtu 4200"
		with_device+=" --dpdk=--vdev=net_af_packet0,iface=eth0,blocksz=8192,framesz=8192"
		with_device+=" ${DEVICE_ADDRESSES[*]/#/--address=} --"
		idle=$HERE/../../lib/keep-device
	fi
	as_user="setpriv --reuid ${SELFTEST_USER-} --regid ${SELFTEST_USER-} --clear-groups $rights"
	[[ ! ${SELFTEST_USER-} ]] || with_device="$as_user $with_device"
fi
options+=(--agent "$in_device $with_device '$HERE/../../../build/selftests/both/conformance/agent' $DEVICE")

trap clean_up EXIT
if ! set_up; then
	echo "Bail out! cannot set up the namespaces and the device; use tools/vm/run"
	exit 2
fi
nsenter --net="/run/netns/$NETNS-peer" "$HERE/run" "${options[@]}" --control "$control" "$@"
