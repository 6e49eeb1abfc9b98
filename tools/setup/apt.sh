# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# lib.sh, and the means to unpack Debian packages without installing them.  They
# come from the host's apt sources, unless use_suites has named others.

# shellcheck source=tools/setup/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

KEYRING=/usr/share/keyrings/debian-archive-keyring.gpg

apt_options=(-o APT::Sandbox::User="$(id -un)")
own_sources=

# mirror LABEL DEFAULT: print where the host gets that archive of Debian's from.
mirror()
{
	local uri

	# shellcheck disable=SC2016 # apt expands it
	uri=$(apt-get indextargets --format '$(REPO_URI)' "Origin: Debian" "Label: $1" | sed -n 1p)
	echo "${uri:-$2}"
}

# use_suites SUITE...: from now on, read only these suites, and prefer the first.
# Their sources and lists are kept in a temporary directory, so this needs no
# root and leaves the host's alone.  The host's proxies and mirrors still apply.
# With $WITH_SOURCES set, their source packages are read too.  $ARCHITECTURE replaces amd64.
use_suites()
{
	local suite uri

	"$SETUP/packages" apt
	own_sources=$(mktemp -d)
	trap 'rm -rf "$own_sources"' EXIT
	mkdir -p "$own_sources"/{empty,lists/partial}
	for suite; do
		if [[ $suite == *-security ]]; then
			uri=$(mirror Debian-Security http://deb.debian.org/debian-security)
		else
			uri=$(mirror Debian http://deb.debian.org/debian)
		fi
		echo "deb [arch=${ARCHITECTURE:-amd64} signed-by=$KEYRING target=Packages] $uri $suite main"
		[[ ! ${WITH_SOURCES-} ]] || echo "deb-src [signed-by=$KEYRING] $uri $suite main"
	done >"$own_sources/sources.list"

	cat >"$own_sources/apt.conf" <<-END
		Dir::Etc::SourceList "$own_sources/sources.list";
		Dir::Etc::SourceParts "$own_sources/empty";
		Dir::Etc::Preferences "/dev/null";
		Dir::Etc::PreferencesParts "$own_sources/empty";
		Dir::State "$own_sources";
		Dir::State::Lists "lists";
		Dir::State::status "/dev/null";
		Dir::Cache "$own_sources";
		Dir::Cache::pkgcache "pkgcache.bin";
		APT::Default-Release "$1";
		#clear APT::Update;
	END
	apt_options+=(-c "$own_sources/apt.conf")
	say "Reading Debian's $*"
	apt-get "${apt_options[@]}" -qq --error-on=any update >&2 || die "cannot read Debian's archive"
}

# The suites that have the kernels 6.1 and 6.12.
use_bookworm()
{
	use_suites bookworm-security bookworm
}

# The suites that have the newest kernel.
use_backports()
{
	use_suites trixie-backports trixie
}

# dependencies PACKAGE REGEX: the direct dependencies that match.
dependencies()
{
	apt-cache "${apt_options[@]}" depends "$1" |
		awk -v re="$2" '$1 == "Depends:" && $2 ~ re { print $2 }'
}

# with_dependencies PACKAGE...: all that a system with no packages would need for them.
with_dependencies()
{
	apt-get "${apt_options[@]}" --simulate --no-install-recommends install "$@" |
		awk '$1 == "Inst" { print $2 }'
}

download()
{
	local packages

	mapfile -t packages < <("$@" 2>/dev/null)
	((${#packages[@]})) || return 1
	say "Downloading ${packages[*]}"
	apt-get "${apt_options[@]}" -qq download "${packages[@]}"
}

# unpack COMMAND...: unpack the packages that COMMAND lists into the current
# directory.  The host's lists may name versions that the archive has dropped,
# so a failure is tried once more with new ones.
unpack()
{
	local deb

	if ! download "$@"; then
		rm -f ./*.deb
		[[ $own_sources ]] || update_package_lists
		download "$@" || die "cannot download the packages of '$*'"
	fi
	for deb in ./*.deb; do
		dpkg-deb -x "$deb" .
		rm "$deb"
	done
}

# relocate_programs ROOT PATH...: make the programs under each PATH use the libraries
# that were unpacked with them, once those are at ROOT, and then any in $MORE_LIBRARIES.
relocate_programs()
{
	local libraries=$1/usr/lib/x86_64-linux-gnu program

	while IFS= read -rd '' program; do
		patchelf --print-interpreter "$program" &>/dev/null || continue
		# Unlike a RUNPATH, an RPATH also serves the libraries' own dependencies.
		patchelf --force-rpath --set-rpath "$libraries${MORE_LIBRARIES:+:$MORE_LIBRARIES}" "$program"
		patchelf --set-interpreter "$libraries/ld-linux-x86-64.so.2" "$program"
	done < <(find "${@:2}" -type f -executable -print0)
}
