// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * An algorithm in the kernel is a BPF map of the type struct_ops. It is in use from
 * when its one element is written until that is deleted, with no process or
 * pinned file to hold it.
 */
#include <stddef.h>
#include <unistd.h>

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>

#include "metaroce.h"

#define MODULE		"metaroce"
#define VARIABLE	"metaroce_cc_algorithm"	/* as METAROCE_CC_ALGORITHM() defines it */
#define VALUE_TYPE	"bpf_struct_ops_metaroce_cc_ops"

#define NEEDS_ROOT	"loading or unloading an algorithm needs CAP_SYS_ADMIN"

/* The verifier's log is among the warnings. */
static int __attribute__((format(printf, 2, 0)))
print_warnings(enum libbpf_print_level level, const char *format, va_list arguments)
{
	return level == LIBBPF_WARN ? vfprintf(stderr, format, arguments) : 0;
}

/* Only one who may list BPF's objects can find the module's BTF, or an algorithm's map. */
void bpf_require_privilege(void)
{
	__u32 id;

	if (bpf_map_get_next_id(0, &id) && errno == EPERM)
		errx(EXIT_FAILURE, NEEDS_ROOT);
}

static void explain_registration(int error, const char *file, const struct metaroce_cc_ops *ops)
{
	switch (error) {
	case EEXIST:
		errx(EXIT_FAILURE, "there is an algorithm '%s' already", ops->name);
	case EINVAL:
		errx(EXIT_FAILURE, MRU_BAD_ALGORITHM_NAME, ops->name);
	case ENOSPC:
		errx(EXIT_FAILURE, "the module has no room for another name; use an earlier one, or reload it");
	case EPROTO:
		errx(EXIT_FAILURE, "%s was built with the metaroce-cc.h of another release than the module's",
		     file);
	default:
		errx(EXIT_FAILURE, "%s: %s", file, strerror(error));
	}
}

/* Sets @name, or ends the program. @object_fd has the object file that was made of @file. */
void bpf_load_algorithm(int object_fd, const char *file, char name[METAROCE_CC_NAME_SIZE])
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = MODULE);
	struct metaroce_cc_ops ops = {};
	struct bpf_object *object;
	struct bpf_link *link;
	const void *initial;
	struct bpf_map *map;
	char path[32];
	size_t size;

	if (libbpf_major_version() == 1 && libbpf_minor_version() < 4)
		errx(EXIT_FAILURE, "libbpf %s lacks struct_ops for modules, which came with 1.4",
		     libbpf_version_string());
	libbpf_set_print(print_warnings);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", object_fd);
	object = bpf_object__open_file(path, &options);
	if (!object)
		errx(EXIT_FAILURE, "libbpf has refused %s", file);
	map = bpf_object__find_map_by_name(object, VARIABLE);
	initial = map ? bpf_map__initial_value(map, &size) : NULL;
	if (!initial || size < sizeof(ops.name))
		errx(EXIT_FAILURE, "%s has no METAROCE_CC_ALGORITHM()", file);
	memcpy(ops.name, initial, sizeof(ops.name));

	/* With BPF_F_LINK, the algorithm would end with this process. */
	bpf_map__set_map_flags(map, 0);
	if (bpf_object__load(object))
		errx(EXIT_FAILURE, "the kernel has refused %s", file);
	link = bpf_map__attach_struct_ops(map);
	if (!link)
		explain_registration(errno, file, &ops);
	bpf_link__disconnect(link);
	bpf_link__destroy(link);
	bpf_object__close(object);
	memcpy(name, ops.name, sizeof(ops.name));
}

/* How to tell an algorithm's map, and where its element has the name. */
struct layout {
	__u32 type_id;
	__u32 size;
	__u32 name_offset;
};

/* The element is a header of BPF's own, and last our structure. */
static struct layout read_layout(void)
{
	struct btf *kernel = btf__load_vmlinux_btf();
	struct btf *module = kernel ? btf__load_module_btf(MODULE, kernel) : NULL;
	int id = module ? btf__find_by_name_kind(module, VALUE_TYPE, BTF_KIND_STRUCT) : -1;
	const struct btf_type *type;
	struct layout layout;

	if (id < 0)
		err(EXIT_FAILURE, "cannot read the module's BTF");
	type = btf__type_by_id(module, id);
	layout = (struct layout){
		id, type->size,
		btf_member_bit_offset(type, btf_vlen(type) - 1) / 8 +
			offsetof(struct metaroce_cc_ops, name),
	};
	btf__free(module);
	btf__free(kernel);
	return layout;
}

static bool is_algorithm(int map, const struct layout *layout, const char *name)
{
	struct bpf_map_info info = {};
	__u32 len = sizeof(info), key = 0;
	char *element;
	bool found;

	if (bpf_obj_get_info_by_fd(map, &info, &len) || info.type != BPF_MAP_TYPE_STRUCT_OPS ||
	    info.btf_vmlinux_value_type_id != layout->type_id || info.value_size != layout->size)
		return false;
	element = malloc(layout->size);
	if (!element)
		err(EXIT_FAILURE, "malloc");
	found = !bpf_map_lookup_elem(map, &key, element) &&
		!strncmp(element + layout->name_offset, name, METAROCE_CC_NAME_SIZE);
	free(element);
	return found;
}

/* Ends the program if it fails. */
void bpf_unload_algorithm(const char *name)
{
	struct layout layout;
	bool done = false;
	__u32 id = 0, key = 0;

	libbpf_set_print(print_warnings);
	layout = read_layout();
	while (!done && !bpf_map_get_next_id(id, &id)) {
		int map = bpf_map_get_fd_by_id(id);

		if (map < 0)
			continue;
		done = is_algorithm(map, &layout, name) && !bpf_map_delete_elem(map, &key);
		close(map);
	}
	if (!done)
		errx(EXIT_FAILURE, "'%s' is held by another program's BPF link, and ends with that", name);
}
