#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Eight senders share the link to one receiver, behind a real "red ecn" queue.

# shellcheck source=selftests/lib/programs.sh
. "$(dirname "$0")/../../lib/programs.sh"

SENDERS=(h{1..8})
# Slow enough that the link is the limit, and not an emulated CPU.
QUEUE=(--rate 2mbit --ecn 16 --limit 100)
SETTLING_PACKETS=2000
WATCHED_PACKETS=3000

# snapshot NAME: what each sender has sent, and what the queue has done.
snapshot()
{
	local host count

	for host in "${SENDERS[@]}"; do
		read_counter "$host" tx_packets
		echo "$host $count"
	done >"$SCRATCH/$1"
	read_counter h0 rx_ecn_marked
	echo "marked $count" >>"$SCRATCH/$1"
	[[ $(tc -n switch -s qdisc show dev h0) =~ qdisc\ red.*\(dropped\ ([0-9]+) ]] || exit
	echo "dropped ${BASH_REMATCH[1]}" >>"$SCRATCH/$1"
}

# let_pass PACKETS
let_pass()
{
	await "$1 packets" has_counted h0 rx_packets $(($(counter h0 rx_packets) + $1))
}

incast()
{
	local host port command=(ib_send_bw -F -e -s 65536 -t 8 -r 64 -n 100000)

	for host in "${SENDERS[@]}"; do
		port=$((20000 + ${host#h}))
		start "$host-server" h0 "${command[@]}" -p "$port" -d mr0 -x "$H0_GID4"
	done
	for host in "${SENDERS[@]}"; do
		port=$((20000 + ${host#h}))
		await "a server" listens "$host-server" "$port"
		start "$host" "$host" "${command[@]}" -p "$port" -d "mr${host#h}" \
			-x "$(of "$host" GID4)" "$H0_CONTROL"
	done
	for host in "${SENDERS[@]}"; do
		await "$host to start" has_counted "$host" rx_acks 1
	done

	let_pass "$SETTLING_PACKETS"
	snapshot before
	let_pass "$WATCHED_PACKETS"
	snapshot after
	paste "$SCRATCH"/{before,after} | awk '{ print $1, $4 - $2 }' >"$SCRATCH/change"
}

change()
{
	sed -n "s/^$1 //p" "$SCRATCH/change"
}

held_by_marks()
{
	expect "$(change marked)" -ge $((WATCHED_PACKETS / 100)) "marked packets"
	expect "$(change dropped)" -eq 0 "dropped packets"
}

jain_index()
{
	change 'h[0-9]' | awk '{ sum += $1; squares += $1 * $1 }
		END { printf "%d", 1000 * sum * sum / (NR * squares) }'
}

PATIENCE=400
lab_up --hosts 9 --mtu 1500
lab impair h0 "${QUEUE[@]}" || bail_out "cannot impair the lab"

check "eight senders run at once" incast
echo "# $(paste -sd' ' "$SCRATCH/change"); Jain index $(jain_index)/1000"
check "marks keep the queue from overflowing" held_by_marks
check "the split is even" expect "$(jain_index)" -ge 900 "Jain index, in thousandths"

finish
