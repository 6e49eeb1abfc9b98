#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Copy the driver into the kernel's tree, as the manual says, and cross-compile
# a small arm64 kernel that has it.  Kconfig must bring in all that it links with.

# shellcheck source=selftests/lib/tap.sh
. "$(dirname "$0")/../../lib/tap.sh"

WANTED=(MODULES=y NET=y INET=y IPV6=y NETFILTER=y NETFILTER_ADVANCED=y NETFILTER_INGRESS=y
	NETFILTER_EGRESS=y NET_SCHED=y PCI=y PCI_MSI=y INFINIBAND=m INFINIBAND_USER_ACCESS=m
	RDMA_METAROCE=m RDMA_METAROCE_DSC=m)
DRIVER=drivers/infiniband/sw/metaroce

kernel_make()
{
	env -u MAKEFLAGS make -s -j"$(nproc)" O=../objects ARCH=arm64 \
		CROSS_COMPILE=aarch64-linux-gnu- "$@"
}

configures()
{
	mkdir "$DRIVER" && cp -r "$TOP"/{Kbuild,Kconfig,kernel,uapi} "$DRIVER" || exit
	sed -i "/sw\/siw\/Kconfig/a source \"$DRIVER/Kconfig\"" drivers/infiniband/Kconfig
	# shellcheck disable=SC2016 # make's
	echo 'obj-$(CONFIG_RDMA_METAROCE) += metaroce/' >>drivers/infiniband/sw/Makefile
	printf 'CONFIG_%s\n' "${WANTED[@]}" >../wanted
	kernel_make KCONFIG_ALLCONFIG="$SCRATCH/wanted" allnoconfig || exit
	! grep -vxFf ../objects/.config ../wanted || fail "Kconfig did not accept these"
}

builds()
{
	local module

	kernel_make vmlinux modules 2>../warnings || fail "$(<../warnings)"
	! grep metaroce ../warnings || fail "the driver has warnings"
	for module in metaroce metaroce_dsc; do
		expect_match "$(readelf --file-header "../objects/$DRIVER/kernel/$module.ko")" AArch64
	done
}

mkdir "$SCRATCH/linux" && cd "$SCRATCH/linux" || exit
tar -I 'xz -T0' -xf "$("$TOP/tools/setup/source")/linux.tar.xz" --strip-components=1 ||
	bail_out "cannot unpack the kernel's source"
check "Kconfig works in the kernel's tree" configures
check "both modules build and link there, for arm64" builds
finish
