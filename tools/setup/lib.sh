# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# Shared by the scripts that fill the cache.  They talk on standard error,
# because standard output carries a path for the caller.

set -euo pipefail
# Entries of the cache are filled inside $(...), where a failure must stop them too.
shopt -s inherit_errexit

PATH=$PATH:/usr/sbin:/sbin
# shellcheck disable=SC2034 # for the scripts that source this
SETUP=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/metaroce

# A kernel build must not inherit the variables of the make that called us.
unset MAKEFLAGS MAKELEVEL MFLAGS

say()
{
	echo "$*" >&2
}

die()
{
	say "$0: $*"
	exit 1
}

# Print the host's distribution and its release, such as debian-12.
distribution()
{
	# shellcheck source=/dev/null
	(. "${OS_RELEASE:-/etc/os-release}" && echo "${ID-}-${VERSION_ID-}") 2>/dev/null || echo unknown
}

as_root()
{
	if ((EUID == 0)); then
		"$@"
	elif command -v sudo >/dev/null; then
		sudo "$@"
	else
		die "sudo is missing; run this as root and try again: $*"
	fi
}

update_package_lists()
{
	say "Updating the package lists"
	# One unreachable source is no reason to stop: ours may have been read.
	as_root apt-get -qq update >&2 || say "Some package lists were not updated"
}

# kernel_tree KERNEL: print the tree to build modules against.  KERNEL is that
# tree's absolute path, or the name of a guest kernel.
kernel_tree()
{
	local directory

	if [[ $1 == /* ]]; then
		echo "$1"
	else
		"$SETUP/packages" build && directory=$("$SETUP/kernel" "$1") && echo "$directory/build"
	fi
}

# cached NAME COMMAND...: print the path of cache entry NAME.  If it is
# missing, COMMAND first fills an empty directory, which then takes that name:
# an entry is either whole or absent.
cached()
{
	local entry=$CACHE/$1

	shift
	if [[ ! -d $entry ]]; then
		mkdir -p "$CACHE"
		exec 9>"$entry.lock"
		if ! flock -n 9; then
			say "Waiting for another run to prepare $entry"
			flock 9
		fi
	fi
	if [[ ! -d $entry ]]; then
		rm -rf "$entry.part"
		mkdir "$entry.part"
		(
			cd "$entry.part"
			"$@" >&2
		)
		mv "$entry.part" "$entry"
	fi
	echo "$entry"
}
