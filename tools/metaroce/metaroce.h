/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The kernel's answers become JSON objects at once. A command prints them as
 * they are for --json, and otherwise makes its tables from them.
 */
#ifndef METAROCE_H
#define METAROCE_H

#include <err.h>
#include <errno.h>
#include <limits.h>
#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <json-c/json.h>
#include <libmnl/libmnl.h>

#include "../../providers/user/config.h"
#include "metaroce-netlink.h"

#define EXIT_USAGE	2
#define NOT_GIVEN	(-1)
#define MAX_NETDEV_NAME	128		/* of an alternative one, with its end */
#define PREFIX_TEXT	(INET6_ADDRSTRLEN + 4)

struct mru_survey;

struct options {
	const char *device;
	const char *source;
	bool json;
	bool prometheus;
	long qpn;
	long plane;
	long count;
	long size;
	long interval_ms;
	long timeout_ms;

	/* What follows the command */
	int argc;
	char **argv;
};

static inline size_t length_of(json_object *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

#define for_each(item, array)							\
	for (size_t item##_n = 0; item##_n < length_of(array) &&		\
	     ((item) = json_object_array_get_idx(array, item##_n)); item##_n++)

/* Each returns the exit status. */
int run_paths(const struct options *options);
int run_top(const struct options *options);
int run_ping(const struct options *options);
int run_stats(const struct options *options);
int run_profile(const struct options *options);
int run_algorithm(const struct options *options);
int run_doctor(const struct options *options);
int run_set(const struct options *options);
int run_impair(const struct options *options);
int run_plane(const struct options *options);
int run_apply(const struct options *options);
int run_save(const struct options *options);
int run_key(const struct options *options);

/* key.c */
int key_change_in_kernel(const char *device, uint32_t slot, const uint8_t *key, bool use);

/* plane.c. An int is as for netlink_exchange(). */
extern const char *const plane_counter_names[MRN_NUM_PLANE_COUNTERS];
void print_plane(json_object *plane);
int plane_add(const char *device, const char *netdev, long number,
	      const struct mrn_prefix prefixes[2]);
int plane_del(const char *device, const char *netdev);

/* profile.c */
bool is_profile_name(const char *name);

/* prometheus.c */
void print_prometheus(json_object *devices);

/* interfaces.c: what the kernel says of netdevs and routes, and of any RDMA device. */
struct netdev {
	int ifindex;		/* 0 if there is none of that name */
	unsigned int flags;
	unsigned int mtu;
	int master;
	char kind[IF_NAMESIZE];
	char kind_of_master[IF_NAMESIZE];
};

struct found_route {
	int ifindex;
	struct in6_addr gateway; /* unspecified for none */
	struct mrn_prefix prefix;
};

struct netdev netdev_named(const char *name);
int route_find(const struct in6_addr *source, const struct in6_addr *destination, int ifindex,
	       bool as_configured, struct found_route *route);
bool rule_names_netdev(bool ipv4, const char *netdev);
unsigned int neighbour_state(const struct in6_addr *address, int ifindex, char mac[18]);
int rdma_index_of(const char *name);
int rdma_link_add(const char *name, const char *netdev);
int rdma_link_delete(const char *name);

/* run.c. @argv starts with "run". */
int run_program(int argc, char **argv);
void find_installed(const char *part, char directory[PATH_MAX], int failure);

/* compile.c */
int compile_to_bpf(const char *source);
char *compile_to_library(const char *source, int failure);

/* bpf.c. These end the program on an error. */
void bpf_require_privilege(void);
void bpf_load_algorithm(int object_fd, const char *file, char name[METAROCE_CC_NAME_SIZE]);
void bpf_unload_algorithm(const char *name);

/* netlink.c. An int is 0 or an errno, which netlink_error() then puts into words. */
int netlink_open(void);
void netlink_dump(uint8_t command, const char *device, json_object *answers);
struct nlmsghdr *netlink_request(uint8_t command, bool dump, const char *device);
int netlink_exchange(struct nlmsghdr *request, json_object *answers);
void netlink_put_prefix(struct nlmsghdr *request, const struct mrn_prefix *prefix);
void netlink_put_setting(struct nlmsghdr *request, const char *name, const char *value);
const char *netlink_error(int error);
const void *netlink_culprit(void);

/* devices.c. These end the program on an error, and when the named device does not exist. */
json_object *dump_all(uint8_t command, const char *device);
json_object *the_device(const char *name);
json_object *kernel_device(const char *name, const char *otherwise);
json_object *kernel_devices(uint8_t command, const char *name);
void tidy_answer(json_object *answer);
enum mrn_encapsulation encapsulation_of(json_object *device);
unsigned int wire_port_of(json_object *device);

/* ping.c */
struct echo {
	json_object *device;
	struct in6_addr source, destination;
	uint32_t plane, qpn, size, timeout_ms;
	uint32_t source_port;	/* 0 for any */
};

int echo_send(const struct echo *echo, json_object **answer);
const char *echo_error(const struct echo *echo, int error);

/* hub.c: devices inside processes. hub_dump() returns whether there is a hub. */
bool hub_dump(uint8_t command, const char *device, json_object *answers);
int hub_echo(const struct echo *echo, json_object *answer);
const char *hub_error(int error);
bool hub_change(bool faults, const struct options *options);
void hub_change_key(const struct mru_survey *change);

/* address.c */
bool address_parse(const char *text, struct in6_addr *address);
const char *address_format(const struct in6_addr *address, char text[INET6_ADDRSTRLEN]);
const char *prefix_format(const struct mrn_prefix *prefix, char text[PREFIX_TEXT]);
bool address_is_on(const struct in6_addr *address, const char *netdev);
int address_source_for(const struct in6_addr *destination, json_object *device,
		       struct in6_addr *source);

/* gids.c. Adds "gids", and "mtu" unless the port is down. Returns a complaint, or NULL. */
const char *ask_verbs(json_object *device);

/* value.c */
json_object *member(json_object *object, const char *name);
const char *text_of(json_object *object, const char *name);
unsigned long long number_of(json_object *object, const char *name);
bool flag_of(json_object *object, const char *name);
void set_number(json_object *object, const char *name, uint64_t value);
void set_text(json_object *object, const char *name, const char *value);
void print_json(json_object *value);
const char *duration(uint64_t ns);
void sleep_ms(long ms);

#endif /* METAROCE_H */
