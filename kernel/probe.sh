#!/bin/sh
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# probe.sh COMPAT-HEADER INCLUDE-DIRECTORY
#
# Try the probes in the comments of COMPAT-HEADER on a kernel's headers.  Print
# -DNAME for each PROBE that matches, and NAME for each NEED that does not.

matches()
{
	[ -f "$1" ] && tr -s '[:space:]' ' ' <"$1" | grep -Eq -- "$2"
}

sed -En 's,^[/ ]\*[[:space:]]+((PROBE|NEED) .*[^*/ ])( \*/)?$,\1,p' "$1" |
while read -r kind name header pattern; do
	if matches "$2/$header" "$pattern"; then
		[ "$kind" = NEED ] || echo "-D$name"
	else
		[ "$kind" = PROBE ] || echo "$name"
	fi
done
