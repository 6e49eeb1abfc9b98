// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Congestion control algorithms that are BPF programs. To BPF, struct
 * metaroce_cc_ops is a struct_ops type of this module.
 *
 * The kernel learns that type from the module's BTF. Without BTF, or on a kernel
 * whose modules cannot have such types, the rest of the driver still works, and
 * whoever wants to load an algorithm is told what is lacking.
 */
#include <linux/bpf.h>
#include <linux/bpf_verifier.h>
#include <linux/btf.h>

#include "admin.h"

#ifdef COMPAT_LACKS_FOR_BPF

void mra_bpf_init(void)
{
}

const char *mra_bpf_lacks(void)
{
	return COMPAT_LACKS_FOR_BPF;
}

#else

static bool has_btf, is_registered;

/*
 * The BTF type of struct metaroce_cc, by which check_write() knows the hooks' argument. A module
 * cannot look a type up, so may_fetch_argument() notes it.
 */
static const struct btf *argument_btf;
static u32 argument_id;

/*
 * Every hook has that one argument. A program must fetch it before it can write through it, so
 * the verifier always calls this before check_write().
 */
static bool may_fetch_argument(int off, int size, enum bpf_access_type type,
			       const struct bpf_prog *prog, struct bpf_insn_access_aux *info)
{
	if (!bpf_tracing_btf_ctx_access(off, size, type, prog, info))
		return false;
	WRITE_ONCE(argument_btf, info->btf);
	WRITE_ONCE(argument_id, info->btf_id);
	return true;
}

static int check_write(struct bpf_verifier_log *log, const struct bpf_reg_state *reg, int off,
		       int size)
{
	if (reg->btf == READ_ONCE(argument_btf) && reg->btf_id == READ_ONCE(argument_id) &&
	    off >= offsetof(struct metaroce_cc, out) && off + size <= sizeof(struct metaroce_cc))
		return 0;
	bpf_log(log, "an algorithm may write only to its out, note, state and counters\n");
	return -EACCES;
}

static const struct bpf_verifier_ops verifier_ops = {
	.get_func_proto = bpf_base_func_proto,
	.is_valid_access = may_fetch_argument,
	.btf_struct_access = check_write,
};

/* The kernel calls this only if the module has BTF. Registration succeeds either way. */
static int note_btf(struct btf *btf)
{
	has_btf = true;
	return 0;
}

/* Hooks run under a connection's spinlock, so they must not sleep. */
static int refuse_sleeping(const struct btf_type *type, const struct btf_member *member,
			   const struct bpf_prog *prog)
{
	return prog->sleepable ? -EINVAL : 0;
}

/* BPF fills in the hooks itself. The other members are copied here, which returning 1 says. */
static int copy_member(const struct btf_type *type, const struct btf_member *member, void *kdata,
		       const void *udata)
{
	const struct metaroce_cc_ops *given = udata;
	struct metaroce_cc_ops *ops = kdata;

	switch (__btf_member_bit_offset(type, member) / BITS_PER_BYTE) {
	case offsetof(struct metaroce_cc_ops, name):
		memcpy(ops->name, given->name, sizeof(ops->name));
		return 1;
	case offsetof(struct metaroce_cc_ops, abi):
		ops->abi = given->abi;
		return 1;
	default:
		return 0;
	}
}

static int add_algorithm(void *ops, struct bpf_link *link)
{
	return mra_algorithm_add(ops);
}

static void remove_algorithm(void *ops, struct bpf_link *link)
{
	mra_algorithm_remove(ops);
}

/* It never runs. With CFI, a hook's trampoline takes its signature from it. */
static void hook_stub(struct metaroce_cc *cc)
{
}

static struct metaroce_cc_ops stubs = {
	.init = hook_stub,
	.start = hook_stub,
	.ack = hook_stub,
	.mark = hook_stub,
	.loss = hook_stub,
	.timeout = hook_stub,
	.flow_round = hook_stub,
	.round = hook_stub,
};

static struct bpf_struct_ops algorithm_type = {
	.name = "metaroce_cc_ops",
	.owner = THIS_MODULE,
	.verifier_ops = &verifier_ops,
	.init = note_btf,
	.check_member = refuse_sleeping,
	.init_member = copy_member,
	.reg = add_algorithm,
	.unreg = remove_algorithm,
	.cfi_stubs = &stubs,
};

/* Nothing undoes this. The type ends with the module, which each loaded algorithm holds. */
void mra_bpf_init(void)
{
	is_registered = !register_bpf_struct_ops(&algorithm_type, metaroce_cc_ops);
}

/* Returns words for the user, or NULL if algorithms can be loaded. */
const char *mra_bpf_lacks(void)
{
	if (!is_registered)
		return "the kernel has refused the module's BTF; see dmesg";
	if (!has_btf)
		return "the module lacks BTF, for which its build needs pahole and a vmlinux";
	return NULL;
}

#endif
