// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* "algorithm": the congestion control algorithms of the kernel's devices. */
#include <fcntl.h>
#include <unistd.h>

#include "metaroce.h"

/* The module's one answer: "algorithms", and "bpf_lacks" if none can be loaded. */
static json_object *ask_module(void)
{
	json_object *answers = json_object_new_array(), *answer;
	int error;

	error = netlink_exchange(netlink_request(METAROCE_CMD_ALGORITHM_GET, false, NULL), answers);
	if (error == EOPNOTSUPP)
		errx(EXIT_FAILURE, "the module is of an earlier release, and takes no algorithms");
	if (error)
		errx(EXIT_FAILURE, "%s", netlink_error(error));
	answer = json_object_get(json_object_array_get_idx(answers, 0));
	json_object_put(answers);
	return answer;
}

static int list(const struct options *options)
{
	json_object *answer = ask_module(), *algorithm;

	if (options->json)
		print_json(member(answer, "algorithms"));
	else
		for_each(algorithm, member(answer, "algorithms"))
			printf("%-*s %s\n", METAROCE_CC_NAME_SIZE, text_of(algorithm, "name"),
			       flag_of(algorithm, "loaded") ? "loaded" : "built in");
	json_object_put(answer);
	return EXIT_SUCCESS;
}

static int open_or_compile(const char *file)
{
	int object;

	if (strcmp(strrchr(file, '.') ?: "", ".o") != 0)
		return compile_to_bpf(file);
	object = open(file, O_RDONLY | O_CLOEXEC);
	if (object < 0)
		err(EXIT_FAILURE, "%s", file);
	return object;
}

static int load_file(const struct options *options, const char *file)
{
	json_object *answer = ask_module();
	char name[METAROCE_CC_NAME_SIZE];
	int object;

	if (member(answer, "bpf_lacks"))
		errx(EXIT_FAILURE, "cannot load an algorithm: %s", text_of(answer, "bpf_lacks"));
	json_object_put(answer);
	bpf_require_privilege();
	object = open_or_compile(file);
	bpf_load_algorithm(object, file, name);
	close(object);
	printf(options->json ? "[{\"name\":\"%s\",\"loaded\":true}]\n" : "loaded %s\n", name);
	return EXIT_SUCCESS;
}

static int unload(const char *name)
{
	json_object *answer = ask_module(), *algorithm, *found = NULL;

	for_each(algorithm, member(answer, "algorithms"))
		if (!strcmp(text_of(algorithm, "name"), name))
			found = algorithm;
	if (!found)
		errx(EXIT_FAILURE, "there is no algorithm '%s'; try 'metaroce algorithm list'", name);
	if (!flag_of(found, "loaded"))
		errx(EXIT_FAILURE, "'%s' is built in, and cannot be unloaded", name);
	json_object_put(answer);
	bpf_require_privilege();
	bpf_unload_algorithm(name);
	return EXIT_SUCCESS;
}

int run_algorithm(const struct options *options)
{
	const char *verb = options->argc ? options->argv[0] : "list";

	if (options->device)
		errx(EXIT_USAGE, "algorithms belong to the whole kernel, and not to one device");
	if (!strcmp(verb, "list") && options->argc <= 1)
		return list(options);
	if (!strcmp(verb, "load") && options->argc == 2)
		return load_file(options, options->argv[1]);
	if (!strcmp(verb, "unload") && options->argc == 2)
		return unload(options->argv[1]);
	errx(EXIT_USAGE, "usage: algorithm [list] | load FILE.c | unload NAME");
}
