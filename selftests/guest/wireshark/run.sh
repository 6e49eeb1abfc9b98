#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The dissector, in tshark, and the conformance checker, on a capture of our own packets.

# shellcheck source=selftests/lib/verbs.sh
. "$(dirname "$0")/../../lib/verbs.sh"

FIELDS=(opcode status type fsn msn csn posn pad payload_length length immediate invalidate
	swap_add compare original posted_csn sacked refused error mcrc_good)

# Prints each packet as "NAME=VALUE ...", and then its summary and any complaints.
dissect()
{
	local fields=("${FIELDS[@]/#/-emetaroce.}")

	# Wireshark 4.4 loads no script as root.
	install -m 644 "$TOP/tools/wireshark/metaroce.lua" "$SCRATCH" && chmod 644 "$SCRATCH/pcap" &&
		HOME=$SCRATCH setpriv --reuid 65534 --regid 65534 --clear-groups \
		tshark -n -X "lua_script:$SCRATCH/metaroce.lua" -r "$SCRATCH/pcap" \
		-T fields "${fields[@]}" -e _ws.col.Info -e _ws.expert.message |
		awk -F '\t' -v names="${FIELDS[*]} info complaint" '
			BEGIN { count = split(names, name, " ") }
			{
				for (i = 1; i <= count; i++)
					if ($i != "")
						printf "%s=%s ", name[i], $i
				print ""
			}'
}

# has REGEX...: some packet matches each.
has()
{
	local regex

	for regex; do
		grep -Eq -- "$regex" "$SCRATCH/packets" || fail "no packet matches '$regex'"
	done
}

all_is_understood()
{
	expect "$(wc -l <"$SCRATCH/packets")" -gt 50 packets
	! grep -Ev "mcrc_good=(1|True) info=[^=]* QP=" "$SCRATCH/packets" &&
		! grep complaint= "$SCRATCH/packets"
}

# Any impairment turns segmentation offload off.
lab_up --paths 1 --delay 1us
export_lab
ip netns exec h0 tcpdump -Z root -U --immediate-mode -B 16384 -i eth0 -w "$SCRATCH/pcap" \
	udp port 2766 2>"$SCRATCH/tcpdump" &
capture=$!
(await "tcpdump to start" grep -q listening "$SCRATCH/tcpdump") || bail_out "no capture"

run guest/wireshark/traffic
check "a peer answers an echo request" on h0 metaroce ping --size 12 "$H1_IP6"
tc -n switch qdisc change dev h1 root netem loss 20
check "a lossy transfer" pingpong h0 h1 4 ibv_rc_pingpong -m 256 -s 2048 -e
kill -INT $capture
wait $capture
dissect >"$SCRATCH/packets" 2>"$SCRATCH/tshark" || bail_out "$(<"$SCRATCH/tshark")"

check "every packet has a good mCRC, and draws no complaint" all_is_understood
check "Sends" has "opcode=0xc0 .*msn=9 csn=7 posn=1 pad=0 payload_length=1024 " \
	"opcode=0xc4 .*msn=9 csn=7 posn=2 pad=3 payload_length=1 .*info=Send Last " \
	"opcode=0xc1 .*msn=10 csn=8 posn=2 .*immediate=0x" "opcode=0xc3 .*invalidate=0x00000bad "
check "Writes" has "opcode=0xc6 .*payload_length=1024 length=2049 " \
	"opcode=0xc7 .*payload_length=1024 length=2049 mcrc" \
	"opcode=0xc2 .*payload_length=1 length=2049 immediate=0x"
check "Reads" has "opcode=0xcc .*payload_length=0 length=2049 mcrc" \
	"opcode=0xcd .*length=2049 immediate=0x" "opcode=0xcf .*posn=2 pad=3 payload_length=1 "
check "atomics" has "opcode=0xd4 .*swap_add=234 compare=0 " \
	"opcode=0xd5 .*swap_add=77 compare=1234 " "opcode=0xd2 .*original=1000 "
check "acks and NAKs" has "status=0x00 .*\(in order\)" "status=0x01 sacked=[0-9]" \
	"status=0x2. .*HRNR, wait [0-9]+ us" "status=0x4. .*refused=[0-9].*BRNR" \
	"status=0x62 .*address invalid" "\[retransmission\]"
check "RNR-Cancel" has "opcode=0xd0 posted_csn=7 "
check "echo" has "opcode=0xdf type=0 payload_length=12 error=0 " \
	"opcode=0xdf type=1 payload_length=12 error=1 "
check "the capture breaks no rule of section 9.2" \
	"$TOP/selftests/both/conformance/check-capture" --sender "$H0_IP4" "$SCRATCH/pcap"
finish
