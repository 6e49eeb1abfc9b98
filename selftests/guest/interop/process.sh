#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# In the guest: the kernel's device on h0, and one inside each program on h1.

# shellcheck source=selftests/lib/programs.sh
. "$(dirname "$0")/../../lib/programs.sh"

UNDER_RUN=(metaroce run --)

# Only h1 has no kernel device.
# shellcheck disable=SC2016 # for that shell
with_device=(sh -c '[ "$(ip netns identify)" != h1 ] || set -- metaroce run -- "$@"; exec "$@"' -)

cm_listens()
{
	[[ $(rdma resource show cm_id) == *"state LISTEN"* ||
	   $(on h1 metaroce stats 2>&1) == *"rdma_cm listens"* ]]
}

# through_cm CLIENT SERVER "SERVER'S OPTIONS" "CLIENT'S OPTIONS" COMMAND...
through_cm()
{
	# shellcheck disable=SC2086 # several words
	start server "$2" "${@:5}" $3
	await "the server to listen" cm_listens
	# shellcheck disable=SC2086
	connect "$1" "${@:5}" $4
}

# run_rping CLIENT SERVER VERSION
run_rping()
{
	through_cm "$1" "$2" -s -c rping -V -v -S 20000 -C 10 -a "$(of "$2" "IP$3")"
	expect "$(grep -c 'ping data: rdma-ping-9' <<<"$output")" -eq 2 "ends with the last ping"
}

# example CLIENT SERVER PROGRAM
example()
{
	through_cm "$1" "$2" "-b $(of "$2" IP4)" "-s $(of "$2" IP4)" "$3" -C 10
	expect "$(grep -c '^data transfers complete' <<<"$output")" -eq 2 "ends that completed"
}

# verified OPTION...: all namespaces see the kernel's devices, so one program can have both.
verified()
{
	on h1 "${UNDER_RUN[@]}" "$TOP/build/tools/bench/verified-writes" --duration 1 "$@"
}

port_is_explained()
{
	local output

	output=$(on h0 "${UNDER_RUN[@]}" true 2>&1)
	expect $? -eq 125 "the status"
	expect_match "$output" "UDP port 2766 is in use, by the kernel device"
}

both_are_listed()
{
	expect "$(on h1 "${UNDER_RUN[@]}" ibv_devices | awk 'NR > 2 { print $1 }' | xargs)" = "mr0 mru0" \
		"the devices"
	expect "$(on h1 "${UNDER_RUN[@]}" ls /sys/class/infiniband | xargs)" = "mr0 mru0" "sysfs"
	expect "$(on h1 "${UNDER_RUN[@]}" rdma link show | cut -d' ' -f2 | sort | xargs)" = \
		"mr0/1 mru0/1" "rdma link"
}

# siw stands for a card's own device. The hub passes its rdma_cm commands on to the kernel.
cm_of_another_device()
{
	local with_device=(metaroce run --netdev lo --)

	run_rping h0 h1 4
}

lab_up --hosts 1 --driver metaroce,user

check "the kernel device's ports are not taken from it" port_is_explained
check "a program has both devices" both_are_listed
check "udaddy from the kernel" example h0 h1 udaddy
check "udaddy to the kernel" example h1 h0 udaddy
check "ibv_ud_pingpong -c over IPv6" pingpong h0 h1 6 ibv_ud_pingpong

make_network_faulty
check "rping -V from the kernel" run_rping h0 h1 4
check "rping -V to the kernel" run_rping h1 h0 4
check "rping -V from the kernel over IPv6" run_rping h0 h1 6
check "rping -V to the kernel over IPv6" run_rping h1 h0 6
check "ib_atomic_bw to the kernel" perftest h1 h0 4 ib_atomic_bw
check "verified Writes from the kernel" verified mr0 "$H0_GID4" mru0 "$H1_GID4"
check "verified Writes to the kernel" verified mru0 "$H1_GID4" mr0 "$H0_GID4"
check "verified Reads by the kernel" verified --read mr0 "$H0_GID6" mru0 "$H1_GID6"
check "verified Reads from the kernel" verified --read mru0 "$H1_GID6" mr0 "$H0_GID6"

if [[ ${SELFTEST_FULL-} ]]; then
	lab down
	modprobe --all libcrc32c iw_cm
	insmod "$TOP/build/selftests/guest/interop/siw/siw.ko" || bail_out "cannot load siw"
	lab_up --driver siw
	check "rping -V on siw, beside our device" cm_of_another_device
fi
finish
