#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# What node_exporter and ibstat make of a device, and doctor of conntrack.

# shellcheck source=selftests/lib/programs.sh
. "$(dirname "$0")/../../lib/programs.sh"

# Leaves its answer in $output.
scrape()
{
	output=$(on h0 bash -c 'exec 3<>/dev/tcp/127.0.0.1/9100 &&
		printf "GET /metrics HTTP/1.0\r\n\r\n" >&3 && cat <&3')
}

node_exporter()
{
	pingpong h0 h1 4 ibv_rc_pingpong
	mkdir "$SCRATCH/text" && on h0 metaroce stats --prometheus >"$SCRATCH/text/planes.prom" || exit
	serve h0 9100 "$TOP/build/unpacked/usr/bin/prometheus-node-exporter" \
		--web.listen-address 0.0.0.0:9100 --collector.disable-defaults --collector.infiniband \
		--collector.textfile --collector.textfile.directory "$SCRATCH/text"
	scrape || exit
	expect_match "$output" '^node_scrape_collector_success\{collector="infiniband"\} 1'
	expect_match "$output" '^node_infiniband_info\{.*device="mr0",firmware_version="[0-9].*MetaRoCE'
	expect_match "$output" \
		"^node_infiniband_port_data_transmitted_bytes_total\{device=\"mr0\".* $(counter h0 tx_bytes)$"
	expect_match "$output" '^node_textfile_scrape_error 0'
	expect_match "$output" \
		"^metaroce_plane_rx_packets_total\{device=\"mr0\".* $(counter h0 rx_packets)$"
}

ibstat_shows_it()
{
	local release

	release=$(metaroce --version) && output=$(ibstat mr0) || exit
	expect_match "$output" "CA type: MetaRoCE$"
	expect_match "$output" "Firmware version: ${release#* }$"
	expect_match "$(ibv_devinfo -d mr0)" "fw_ver:[[:space:]]+${release#* }$"
}

conntrack()
{
	local findings

	on h0 nft 'add table inet wall; add chain inet wall in { type filter hook input priority 0; }
		add rule inet wall in ct state invalid drop' || exit
	findings=$(on h0 metaroce doctor)
	[[ $findings =~ warning\ +mr0\ conntrack:[^$'\n']*run:\ ([^$'\n']*) ]] ||
		fail "no remedy in: $findings"
	on h0 sh -ec "${BASH_REMATCH[1]}" || exit
	expect_match "$(on h0 metaroce doctor "$H1_IP4")" "^ok +mr0 conntrack"
}

shows()
{
	matches "$(on h0 "${@:2}")" "$1"
}

# With no other plane to compare it with, and no connection left.
only_plane_is_degraded()
{
	local command=(ib_write_bw -F -D 600 -p $((20000 + tap_count)))

	lab impair --loss 20 || exit
	serve h1 "${command[-1]}" "${command[@]}" -d mr1 -x "$H1_GID4"
	start client h0 "${command[@]}" -d mr0 -x "$H0_GID4" "$H1_CONTROL"
	await "the health reporter" shows "state error" devlink health show
	kill "${started[@]}"
	wait "${started[@]}"
	shows "^warning .*plane 0 .*degraded" metaroce doctor || fail "doctor is content"
	lab clear || exit
	! shows degraded metaroce doctor "$H1_IP4" || fail "doctor misses the repair"
	await "the health reporter" shows "state healthy" devlink health show
}

lab_up
check "node_exporter exports the device, and each plane's counters" node_exporter
check "ibstat shows a type and a firmware version" ibstat_shows_it
check "doctor knows of conntrack, and its remedy works" conntrack
check "an only plane with 20% loss is degraded until its repair" only_plane_is_degraded
finish
