#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# What can be tried of installing without a guest: a staged tree, the packages'
# contents, and the refusals.

# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/../../lib/tap.sh"

STAGE="$SCRATCH/a stage"
PREFIX=/opt/metaroce

our_make()
{
	env -u MAKEFLAGS make -sC "$TOP" BUILD="$SCRATCH/build" CFLAGS=-O0 "$@"
}

staged_make()
{
	our_make DESTDIR="$STAGE" PREFIX="$PREFIX" "$@"
}

installs()
{
	local driver

	mkdir -p "$STAGE/opt" "$STAGE/etc" && touch "$STAGE/etc/other" || exit
	staged_make install-user && staged_make install-user || exit
	read -r _ driver <"$STAGE/etc/libibverbs.d/metaroce.driver"
	expect "$driver" = "$PREFIX/lib/libibverbs/libmetaroce" "the driver's path"
	ls -L "$STAGE$driver"-rdmav*.so "$STAGE$PREFIX"/share/man/man{7/metarocedv.7,8/metaroce.8} \
		"$STAGE$PREFIX/lib/wireshark/plugins/metaroce.lua" || exit
	"$STAGE$PREFIX/bin/metaroce" --help
}

# From a path with a space, and in a namespace of its own, whose UDP ports are free.
has_a_device()
{
	local devices

	devices=$(unshare --net --map-root-user "$STAGE$PREFIX/bin/metaroce" run -- ibv_devices) || exit
	expect_match "$devices" '^ +mru0'
}

# The program finds the installed header.
runs_an_algorithm()
{
	local stats

	stats=$(TMPDIR=$SCRATCH unshare --net --map-root-user "$STAGE$PREFIX/bin/metaroce" run \
		--algorithm "$STAGE$PREFIX/share/doc/metaroce/examples/swift.c" -- \
		"$STAGE$PREFIX/bin/metaroce" stats) || exit
	expect_match "$stats" "algorithm swift "
}

example_builds()
{
	local flags

	ln -s "$STAGE" "$SCRATCH/sysroot"
	read -ra flags < <(PKG_CONFIG_PATH=$STAGE$PREFIX/lib/pkgconfig \
		PKG_CONFIG_SYSROOT_DIR=$SCRATCH/sysroot pkg-config --cflags --libs libmetaroce)
	cc -Wall -Werror -o "$SCRATCH/tags" "$STAGE$PREFIX/share/doc/metaroce/examples/tags.c" \
		"${flags[@]}"
}

uninstalls()
{
	staged_make uninstall || exit
	expect "$(cd "$STAGE" && find . | sort | xargs)" = ". ./etc ./etc/other ./opt" "what is left"
}

# refused MESSAGE COMMAND...
refused()
{
	local output

	! output=$("${@:2}" 2>&1) || fail "it succeeded: $output"
	expect_match "$output" "$1"
}

no_headers()
{
	refused "/nowhere is no kernel build tree" staged_make install KDIR=/nowhere
	expect "$(ls "$STAGE/opt")" = "" "what was installed"
}

# kernel_with SETTING: Debian's 6.12, made to look like another.
kernel_with()
{
	"$TOP/tools/setup/modules" 6.12 "$SCRATCH/kernel/modules" "$1"
}

# Compiling one file shows that the build goes on.
newer_kernel_is_accepted()
{
	local tree said

	tree=$("$TOP/tools/setup/kernel" 6.12)/build
	mkdir "$SCRATCH/newer" && cp -r "$TOP"/{kernel,uapi} "$SCRATCH/newer" || exit
	said=$(make -sC "$tree" M="$SCRATCH/newer/kernel" CONFIG_RDMA_METAROCE=m VERSION=99 \
		transport/wire.o 2>&1) || fail "$said"
	expect_match "$said" "Linux 99.12 is newer than"
	test -s "$SCRATCH/newer/kernel/transport/wire.o"
}

# What Kbuild makes of a kernel with no headers at all.
bare_kernel()
{
	make -f "$TOP/kernel/Kbuild" src="$TOP/kernel" srctree="$SCRATCH" CONFIG_NET=y CONFIG_SHELL=sh
}

# rdma_core RELEASE ABI
rdma_core()
{
	mkdir -p "$SCRATCH/$1/lib" && cd "$SCRATCH/$1/lib" || exit
	echo "IBVERBS_PRIVATE_$2" >"libibverbs.so.1.18.$1.0"
	ln -s "libibverbs.so.1.18.$1.0" libibverbs.so
	staged_make install-user RDMA_CORE="$SCRATCH/$1"
}

packages()
{
	local user dkms

	our_make deb || exit
	user=$(dpkg-deb --contents "$SCRATCH"/build/deb/metaroce_*.deb)
	dkms=$(dpkg-deb --contents "$SCRATCH"/build/deb/metaroce-dkms_*.deb)
	expect_match "$user" '\./etc/libibverbs.d/metaroce.driver$'
	expect_match "$user" '\./usr/lib/[^/]+/libibverbs/libmetaroce-rdmav[0-9]+.so -> '
	expect_match "$user" '/lib/systemd/system/metaroce.service$'
	expect_match "$user" '/lib/udev/rules.d/90-metaroce.rules$'
	expect_match "$user" '\./usr/share/man/man8/metaroce.8.gz$'
	expect_match "$user" '\./usr/lib/metaroce/libmetaroce-user.so$'
	expect_match "$user" '\./usr/lib/metaroce/metaroce-hub$'
	expect_match "$(dpkg-deb --contents "$SCRATCH"/build/deb/metaroce-dpdk_*.deb)" \
		'\./usr/lib/metaroce/libmetaroce-dpdk.so$'
	! dpkg-deb --field "$SCRATCH"/build/deb/metaroce_*.deb Depends | grep librte ||
		fail "the main package needs DPDK"
	expect_match "$dkms" '\./usr/src/metaroce-[0-9.]+/dkms.conf$'
	expect_match "$(dpkg-deb --field "$SCRATCH"/build/deb/metaroce_*.deb Depends)" \
		'libibverbs1 \(<< '
}

# elsewhere GROUP...: tools/setup/packages, on a distribution that it does not know.
elsewhere()
{
	echo ID=other >"$SCRATCH/os-release"
	OS_RELEASE=$SCRATCH/os-release "$TOP/tools/setup/packages" "$@"
}

names_what_is_missing()
{
	mkdir "$SCRATCH/include" && echo '#error' >"$SCRATCH/include/stdio.h" || exit
	CPPFLAGS=-I$SCRATCH/include refused "^  the header stdio.h " elsewhere build
	CC=no-cc refused "^  the program no-cc " elsewhere build
}

check "another distribution that has everything is accepted" \
	elsewhere build guest mpi apps wireshark conformance fuzz deb apt
check "one that has not is told what is missing" names_what_is_missing
check "make install-user honours DESTDIR and PREFIX" installs
if unshare --net --map-root-user true 2>/dev/null; then
	check "the installed metaroce run gives a device" has_a_device
	check "it compiles the installed algorithm" runs_an_algorithm
else
	skip "it compiles the installed algorithm" "this host allows no user namespaces"
	skip "the installed metaroce run gives a device" "this host allows no user namespaces"
fi
check "the example builds with pkg-config" example_builds
check "make uninstall removes that, and nothing else" uninstalls
check "make uninstall says if nothing is installed" \
	refused "nothing is installed" staged_make uninstall
check "a relative PREFIX is refused" refused "PREFIX must be" staged_make install-user PREFIX=opt
check "without kernel headers nothing is installed" no_headers
check "a kernel newer than the last tested gets a warning" newer_kernel_is_accepted
check "a missing interface is named" refused "lacks what MetaRoCE needs: .*ib_umem_get" bare_kernel
check "a missing kernel option is named" \
	refused "lacks CONFIG_NET_DEVLINK" kernel_with CONFIG_NET_DEVLINK=
check "a newer rdma-core is named" refused "is rdma-core 66" rdma_core 66 65
check "an older rdma-core is named" refused "is rdma-core 38" rdma_core 38 34
check "an unexpected provider ABI is named" refused "has IBVERBS_PRIVATE_35" rdma_core 44 35
check "make deb builds the packages" packages
finish
