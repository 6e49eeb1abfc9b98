# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# lib.sh, and the means to run a client and its server inside a check.

# shellcheck source=selftests/lib/tap.sh
. "$(dirname "${BASH_SOURCE[0]}")/tap.sh"

# Seconds after which a program counts as hung, however slow the machine.
PATIENCE=120
[[ ! ${DEBUG_KERNEL-} ]] || PATIENCE=600
ITERATIONS=50

declare -A started

# Reading it is a way to sleep that takes no CPU from the program that is awaited.
exec {silent_pipe}<> <(:)

# await WHAT COMMAND...: until COMMAND succeeds.
await()
{
	local deadline=$((SECONDS + PATIENCE))

	until "${@:2}"; do
		((SECONDS < deadline)) || fail "gave up waiting for $1"
		read -rt 0.2 -u "$silent_pipe" || true
	done
}

# start NAME HOST COMMAND...: in the background, with its output in
# $SCRATCH/NAME and its process in $!.  It ends with the check at the latest.
start()
{
	# A reader must not find what an earlier program of that name printed.
	: >"$SCRATCH/$1"
	nsenter --net="/run/netns/$2" timeout --foreground --kill-after 5 "$PATIENCE" \
		"${with_device[@]}" stdbuf -oL "${@:3}" >"$SCRATCH/$1" 2>&1 &
	started[$1]=$!
	trap stop_started EXIT
}

stop_started()
{
	local status=$? name

	kill "${started[@]}" 2>/dev/null
	wait "${started[@]}" 2>/dev/null
	((status)) || return
	for name in "${!started[@]}"; do
		tail -v -n 15 "$SCRATCH/$name"
	done
}

# lost_rpings_race FILE: is this the output of an rping that failed only in its own cleanup?
# Until rdma-core mended that in July 2025, it closed its event channel under a thread that was
# about to read it, on any device.  Every other failure prints a line of its own.
lost_rpings_race()
{
	local usual='^((client|server) DISCONNECT EVENT|(server )?ping data|wait for RDMA_READ_ADV state 10$)'

	[[ $(grep -Ev "$usual" "$1") == "rdma_get_cm_event: Bad file descriptor" ]]
}

# succeeds NAME: wait for what was started as NAME, and add to $output.
succeeds()
{
	local status=0

	wait "${started[$1]}" || status=$?
	((status == 255)) && lost_rpings_race "$SCRATCH/$1" && status=0
	expect "$status" -eq 0 "exit status of the $1"
	output+=$(<"$SCRATCH/$1")$'\n'
}

# says NAME REGEX: what was started as NAME has printed a matching line.
says()
{
	local ended=

	[[ -e /proc/${started[$1]} ]] || ended=1
	matches "$(<"$SCRATCH/$1")" "$2" && return
	[[ ! $ended ]] || fail "the $1 ended without printing '$2'"
	return 1
}

# listens NAME PORT: on TCP PORT, or through rdma_cm if PORT is "cm".
listens()
{
	local pattern pid=${started[$1]}

	[[ -e /proc/$pid ]] || fail "the $1 ended early"
	if [[ $2 == cm ]] && in_process; then
		[[ $(nsenter --net="/proc/$pid/ns/net" metaroce stats) == *"rdma_cm listens"* ]]
	elif [[ $2 == cm ]]; then
		[[ $(rdma resource show cm_id) == *"state LISTEN"* ]]
	else
		printf -v pattern ':%04X 0+:0000 0A' "$2"
		[[ $(<"/proc/$pid/net/tcp")$(<"/proc/$pid/net/tcp6") =~ $pattern ]]
	fi
}

# serve HOST PORT COMMAND...: start the server, and wait until it listens.
serve()
{
	start server "$1" "${@:3}"
	await "the server to listen" listens server "$2"
}

# connect HOST COMMAND...: run the client.  Both ends must succeed, and what
# they print is left in $output.
connect()
{
	start client "$@"
	output=
	succeeds client
	succeeds server
}

# moves SENDER RECEIVER COUNTER AT-LEAST COMMAND...: COMMAND must succeed, and
# both devices must count its packets.  COUNTER is tx_packets or ud_tx_packets.
moves()
{
	local sent received

	sent=$(counter "$1" "$3") && received=$(counter "$2" "${3/tx/rx}") || exit
	"${@:5}" || exit
	expect "$(counter "$1" "$3")" -ge $((sent + $4)) "$3 of $1"
	expect "$(counter "$2" "${3/tx/rx}")" -ge $((received + $4)) "${3/tx/rx} of $2"
}

# pingpong CLIENT SERVER VERSION COMMAND...: one of the ibv_*_pingpong programs.
# VERSION chooses the hosts' GID4 or GID6.
pingpong()
{
	local port=$((20000 + tap_count))
	local command=("${@:4}" -c -n "$ITERATIONS" -p "$port")

	serve "$2" "$port" "${command[@]}" -d "$(of "$2" DEVICE)" -g "$(of "$2" "GID$3")"
	connect "$1" "${command[@]}" -d "$(of "$1" DEVICE)" -g "$(of "$1" "GID$3")" \
		"$(of "$2" CONTROL)"
	expect_match "$output" "^$ITERATIONS iters in"
	# -c complains, but does not change the exit status.
	[[ $output != *"invalid data"* ]] || fail "the data arrived damaged"
}

# perftest CLIENT SERVER VERSION COMMAND...: one of the ib_*_{bw,lat} programs.
perftest()
{
	local port=$((20000 + tap_count))
	local command=("${@:4}" -F -n "$ITERATIONS" -p "$port")

	serve "$2" "$port" "${command[@]}" -d "$(of "$2" DEVICE)" -x "$(of "$2" "GID$3")"
	connect "$1" "${command[@]}" -d "$(of "$1" DEVICE)" -x "$(of "$1" "GID$3")" \
		"$(of "$2" CONTROL)"
	expect_perftest_result
}

# The iterations of all QPs count; a test of more than one sets QPS.
expect_perftest_result()
{
	expect_match "$output" "^ *[0-9]+ +$((ITERATIONS * ${QPS:-1}))[[:space:]]+[0-9]"
}
