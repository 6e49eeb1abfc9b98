#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Two guests, joined by virtio-net: the path that real hosts take.

# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/../../lib/tap.sh"

guest()
{
	tools/vm/run --kernel "${SELFTEST_KERNEL:-6.12}" --cpus 1 --timeout 500 --stop-at-report \
		--cable "$SCRATCH/cable" -- env ${SELFTEST_FULL:+SELFTEST_FULL=1} \
		selftests/guest/machines/guest "$1" >"$SCRATCH/$1" 2>&1 || echo "failed with $?" >>"$SCRATCH/$1"
}

both_say()
{
	local end

	for end in requester responder; do
		expect_match "$(<"$SCRATCH/$end")" "^$1$"
	done
}

nothing_mangled()
{
	both_say "rx_bad_crc 0"
	both_say "rx_bad_length 0"
	both_say "rx_too_short 0"
}

cd "$TOP" || exit
guest responder &
guest requester
wait

for version in 4 6; do
	check "every byte arrives over IPv$version at MTU 1500" \
		both_say "MTU 1500: verified IPv$version with packets of 1024 bytes"
	check "every byte arrives over IPv$version at MTU 9000" \
		both_say "MTU 9000: verified IPv$version with packets of 4096 bytes"
done
check "no packet arrives mangled" nothing_mangled
check "both guests end well" test -z "$(grep -h "^failed with" "$SCRATCH"/re*)"
finish
