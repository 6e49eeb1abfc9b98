#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# "metaroce apply" and "save", and the udev rule.

# shellcheck source=selftests/lib/programs.sh
. "$(dirname "$0")/../../lib/programs.sh"

FILE=$SCRATCH/metaroce.conf
RELEASED=$TOP/selftests/guest/device/first-format.conf

add_netdevs()
{
	printf 'link add %s up type dummy\n' "$@" | ip -n node -batch -
}

saves()
{
	on node metaroce save | diff -u "$1" -
}

# Every later release must read this file, and make the same of it.
first_format()
{
	on node metaroce apply "$RELEASED" && saves <(grep -v '^#' "$RELEASED")
}

index_and_profiles()
{
	on node rdma dev show && on node metaroce profile
}

repeating_changes_nothing()
{
	local before

	before=$(index_and_profiles) || exit
	printf '\xef\xbb\xbf' >"$FILE"
	sed -E 's/ = /\t=  /; s/^/  /; s/$/ \r\n\r/' "$RELEASED" >>"$FILE"
	on node metaroce apply "$FILE" && saves <(grep -v '^#' "$RELEASED") || exit
	expect "$(index_and_profiles)" = "$before" "the links"
}

# The first link gives up its plane, its settings and a profile's prefix.
changes_are_made()
{
	cat >"$FILE" <<-EOF
		[link mr0]
		netdev = d0
		plane1 = e0 10.10.0.0/16

		[profile near]
		prefix = 10.9.0.0/16

		[link mr1]
		netdev = e3
		plane0 = e1
	EOF
	on node metaroce apply "$FILE" && saves "$FILE"
}

# refused LINE REGEX TEXT: after a change that must not be made.
refused()
{
	local output

	printf '[link mr0]\nnetdev = d0\ntx_flows = 3\n%b\n' "$3" >"$SCRATCH/wrong"
	! output=$(on node metaroce apply "$SCRATCH/wrong" 2>&1) || fail "it took '$3'"
	expect_match "$output" "^metaroce: $SCRATCH/wrong:$1: .*$2"
}

mistakes_change_nothing()
{
	ip -n node link add link e2 name e2.5 type vlan id 5 || exit
	refused 5 "is a VLAN" "[link mr2]\nnetdev = e2.5"
	refused 5 "e3 has the link mr1" "[link mr2]\nnetdev = e3"
	refused 4 "e1 is a plane of mr1" "plane0 = e1"
	refused 4 "no routes of its own" "plane0 = lo"
	refused 4 "rx_flows must be" "rx_flows = 0"
	saves "$FILE"
}

has()
{
	matches "$(on node metaroce save)" "$1"
}

# udevd sees its rule in /run, and the file in an /etc of its own.
late_netdevs()
{
	local rules=$SCRATCH/rules

	mkdir -p "$rules" "$SCRATCH/etc/metaroce" /run/udev || exit
	sed "s,@BINDIR@,$TOP/build/bin," "$TOP/tools/install/90-metaroce.rules" >"$rules/90.rules"
	ln -sfn "$rules" /run/udev/rules.d
	printf '[link late]\nnetdev = l0\nplane0 = l1\nplane1 = l2\n' \
		>"$SCRATCH/etc/metaroce/metaroce.conf"
	ln -s "$TOP/build/unpacked/bin/udevadm" "$SCRATCH/systemd-udevd"
	start udevd node unshare --mount sh -ec "mount -t overlay -o lowerdir=$SCRATCH/etc:/etc none /etc
		mount -t sysfs none /sys; exec $SCRATCH/systemd-udevd"
	await "udevd" test -S /run/udev/control
	add_netdevs l2 l0 || exit
	await "the link" has "^plane1 = l2"
	# Linux 6.1 renames a netdev only once it is down.
	add_netdevs other && ip -n node link set other down || exit
	ip -n node link set other name l1 || exit
	await "the renamed plane" has "^plane0 = l1"
}

ip netns add node || bail_out "cannot make a namespace"
add_netdevs d0 e0 e1 e2 e3 || bail_out "cannot make netdevs"
check "a file of the first format is applied, and saved again the same" first_format
check "so it is with CRLF, a byte-order mark and other spacing, and no link is made anew" \
	repeating_changes_nothing
check "what the file no longer has is taken away" changes_are_made
check "a mistake is named by its line, and nothing changes" mistakes_change_nothing
check "udev gives a late netdev its link and its plane" late_netdevs
for link in mr0 mr1 late; do
	on node rdma link delete "$link"
done 2>/dev/null
ip netns del node
rm -rf /run/udev
finish
