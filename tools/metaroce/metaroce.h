/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The kernel's answers become JSON objects at once. A command prints them as
 * they are for --json, and otherwise makes its tables from them.
 */
#ifndef METAROCE_H
#define METAROCE_H

#include <err.h>
#include <errno.h>
#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <json-c/json.h>
#include <libmnl/libmnl.h>

#include "metaroce-netlink.h"

#define EXIT_USAGE	2
#define NOT_GIVEN	(-1)
#define ARRAY_SIZE(a)	(sizeof(a) / sizeof(*(a)))

struct options {
	const char *device;
	const char *source;
	bool json;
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

#define for_each(item, array)							\
	for (size_t item##_n = 0; item##_n < json_object_array_length(array) &&	\
	     ((item) = json_object_array_get_idx(array, item##_n)); item##_n++)

/* Each returns the exit status. */
int run_paths(const struct options *options);
int run_top(const struct options *options);
int run_ping(const struct options *options);
int run_stats(const struct options *options);
int run_profile(const struct options *options);
int run_doctor(const struct options *options);
int run_set(const struct options *options);
int run_impair(const struct options *options);

/* run.c. @argv starts with "run". */
int run_program(int argc, char **argv);

/* netlink.c. An int is 0 or an errno, which netlink_error() then puts into words. */
int netlink_open(void);
void netlink_dump(uint8_t command, const char *device, json_object *answers);
struct nlmsghdr *netlink_request(uint8_t command, bool dump, const char *device);
int netlink_exchange(struct nlmsghdr *request, json_object *answers);
const char *netlink_error(int error);
const void *netlink_culprit(void);

/* devices.c. These end the program on an error, and when the named device does not exist. */
json_object *dump_all(uint8_t command, const char *device);
json_object *the_device(const char *name);

/* ping.c */
struct echo {
	json_object *device;
	struct in6_addr source, destination;
	uint32_t plane, qpn, size, timeout_ms;
	uint32_t source_port;	/* 0 for any */
};

int echo_send(const struct echo *echo, json_object **answer);

/* hub.c: devices inside processes. hub_dump() returns whether there is a hub. */
bool hub_dump(uint8_t command, const char *device, json_object *answers);
int hub_echo(const struct echo *echo, json_object *answer);
const char *hub_error(int error);

/* address.c */
bool address_parse(const char *text, struct in6_addr *address);
const char *address_format(const struct in6_addr *address, char text[INET6_ADDRSTRLEN]);
int address_source_for(const struct in6_addr *destination, json_object *device,
		       struct in6_addr *source);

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
