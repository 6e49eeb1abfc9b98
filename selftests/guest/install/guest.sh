#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# guest.sh packages|clone KERNEL-TREE
#
# In a guest of "tools/vm/run --fresh": install, use and remove, as the manual says.

# shellcheck source=selftests/lib/programs.sh
. "$(dirname "$0")/../../lib/programs.sh"

NOBODY=(setpriv --reuid 65534 --regid 65534 --clear-groups env -i PATH=/usr/local/bin:/usr/bin)
PLACES=(/usr/local /usr/src /etc/libibverbs.d /lib/modules/ /var/lib/dkms /usr/include/infiniband
	/usr/lib/*/{libibverbs,pkgconfig} /usr/share/man/man[78])

# A writable copy with few modules, because depmod reads them all.
prepare_modules()
{
	local release copy=/run/modules

	release=$(uname -r)
	mkdir -p "$copy/$release" && cd "/lib/modules/$release" || return
	modprobe --show-depends --all rdma_ucm veth crc32 | sed -n "s|^insmod /lib/modules/$release/||p" |
		sort -u | xargs cp --parents -t "$copy/$release" modules.{order,builtin*} || return
	ln -s "$1" "$copy/$release/build"
	cd / && mount --bind "$copy" /lib/modules && depmod
}

prepare_packages()
{
	# It would index every manual page of the host.
	rm -f /var/lib/man-db/auto-update
	dpkg --install "$TOP"/{dkms,lsb-release}_*.deb
}

install_packages()
{
	dpkg --install "$TOP"/metaroce{,-dkms}_*.deb
}

remove_packages()
{
	dpkg --purge metaroce metaroce-dkms
}

prepare_clone()
{
	git config --global safe.directory '*' &&
		git clone --quiet "file://$TOP/metaroce.git" "$TOP/metaroce"
}

install_clone()
{
	make -C "$TOP/metaroce" install
}

remove_clone()
{
	make -C "$TOP/metaroce" uninstall
}

loads_by_itself()
{
	[[ ! -e /sys/module/ib_core ]] || fail "ib_core is loaded already"
	ip -batch - <<-END || exit
		netns attach h0 1
		netns add h1
		link add eth0 up type veth peer name eth0 netns h1
		address add 10.6.0.1/24 dev eth0
	END
	on h1 ip -batch - <<<$'link set eth0 up\naddress add 10.6.0.2/24 dev eth0' || exit
	rdma link add mr0 type metaroce netdev eth0 && on h1 rdma link add mr1 type metaroce netdev eth0
}

user_sees_it()
{
	expect_match "$("${NOBODY[@]}" ibv_devinfo -d mr0)" PORT_ACTIVE
	"${NOBODY[@]}" metaroce -d mr0 ping 10.6.0.2
}

# user_runs PORT ARGUMENT...
user_runs()
{
	serve h1 "$1" "${NOBODY[@]}" ib_write_bw -F -n "$ITERATIONS" -d mr1 "${@:2}"
	connect h0 "${NOBODY[@]}" ib_write_bw -F -n "$ITERATIONS" -d mr0 "${@:2}" 10.6.0.2
	expect_perftest_result
}

user_builds_the_example()
{
	# shellcheck disable=SC2016 # that shell's
	"${NOBODY[@]}" sh -c 'cd /tmp && cc -o tags "$1" $(pkg-config --cflags --libs libmetaroce) &&
		./tags mr0 1' - "$(find /usr/{,local/}share/doc/metaroce -name tags.c 2>/dev/null)"
}

module_is_unused()
{
	(($(</sys/module/metaroce/refcnt) == 0))
}

root_loads_an_algorithm()
{
	metaroce algorithm load "$(find /usr/{,local/}share/doc/metaroce -name swift.c 2>/dev/null)" &&
		metaroce -d mr0 set algorithm=swift || exit
	user_runs 18516 -p 18516
	metaroce algorithm unload swift || exit
	await "the module to be let go" module_is_unused
}

# DKMS makes a signing key of its own.
files()
{
	find "${PLACES[@]}" -maxdepth 4 ! -name 'mok.*' 2>/dev/null | sort
}

nothing_is_left()
{
	rmmod metaroce && "remove_$1" || exit
	diff "$SCRATCH/before" <(files) || exit
	! grep -l metaroce /lib/modules/*/modules.* /etc/ld.so.cache || fail "an index names it"
	! rdma link add mr0 type metaroce netdev eth0 || fail "the module still loads"
}

{ prepare_modules "$2" && "prepare_$1"; } >&2 || bail_out "cannot prepare the guest"
files >"$SCRATCH/before"
check "$1: it installs" "install_$1"
check "$1: rdma link add loads the module" loads_by_itself
check "$1: an ordinary user sees the device" user_sees_it
check "$1: an ordinary user runs perftest" user_runs 18515
check "$1: an ordinary user runs perftest through rdma_cm" user_runs cm -R
check "$1: an ordinary user builds and runs the example" user_builds_the_example
if [[ $(uname -r) == 6.1.* ]]; then
	skip "$1: root loads the example algorithm" "this kernel has no struct_ops for modules"
else
	check "$1: root loads the example algorithm" root_loads_an_algorithm
fi
check "$1: removal leaves nothing behind" nothing_is_left "$1"
finish
