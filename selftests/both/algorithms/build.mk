# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# An emulated compiler is slow, so most of what the guest loads is compiled here.

ALGORITHM_TESTS := $(BUILD)/selftests/both/algorithms
ALGORITHM_EXAMPLE := Documentation/examples/swift.c
ALGORITHM_HEADERS := uapi/metaroce-cc.h selftests/both/algorithms/sources/record.h
ALGORITHM_STRAYS := before behind name built-in abi

BPF_COMPILE = clang --target=bpf -O2 -g -Wall -Werror -fno-strict-aliasing -Iuapi -c -o $@ $<

$(ALGORITHM_TESTS)/%.bpf.o: selftests/both/algorithms/sources/%.c $(ALGORITHM_HEADERS) $(ALGORITHM_EXAMPLE)
	@mkdir -p $(@D)
	$(BPF_COMPILE)

STRAY_before := '-DOFFSET=__builtin_offsetof(struct metaroce_cc, out) - 4'
STRAY_behind := '-DOFFSET=sizeof(struct metaroce_cc)'
STRAY_name := '-DNAME="a,b"'
STRAY_built-in := '-DNAME="adaptive"'
STRAY_abi := -DOTHER_ABI

$(ALGORITHM_TESTS)/stray-%.bpf.o: selftests/both/algorithms/sources/stray.c $(ALGORITHM_HEADERS)
	@mkdir -p $(@D)
	$(BPF_COMPILE) $(STRAY_$*)

$(ALGORITHM_TESTS)/replay: selftests/both/algorithms/replay/replay.c $(ALGORITHM_EXAMPLE) \
		$(ALGORITHM_HEADERS) | $(BUILD)/libbpf
	@mkdir -p $(@D)
	$(CC) $(USER_CFLAGS) -Iuapi $(LIBBPF_CFLAGS) $(LDFLAGS) -o $@ $(filter %.c,$^) $(LIBBPF_LIBS)

selftests/both/algorithms/run.sh: | $(ALGORITHM_TESTS)/replay $(BUILD)/tools/bench/verified-writes \
	$(patsubst %,$(ALGORITHM_TESTS)/%.bpf.o,recorder nonsense $(ALGORITHM_STRAYS:%=stray-%))

TIDY_SOURCES += selftests/both/algorithms/replay/replay.c
tidy/selftests/both/algorithms/replay/replay.c: TIDY_FLAGS = -Iuapi $(LIBBPF_CFLAGS)
$(BUILD)/tidy/selftests/both/algorithms/replay/replay.c: | $(BUILD)/libbpf

$(eval $(call verbs_programs,selftests/both/algorithms/choose.c))
selftests/both/algorithms/run.sh selftests/both/algorithms/process.sh: | $(ALGORITHM_TESTS)/choose

GUEST_TESTS += selftests/both/algorithms/run.sh
$(eval $(call in_process,algorithms,selftests/both/algorithms/process.sh))
