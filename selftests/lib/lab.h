/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The two hosts of the lab that run.sh has built, and waiting for them. */
#ifndef VERBS_LAB_H
#define VERBS_LAB_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#include <infiniband/verbs.h>

struct host {
	const char *name;		/* of its network namespace */
	const char *ip4, *ip6;
	struct ibv_device *device;	/* NULL for one in this process: see host_device() */
};

extern struct host lab_hosts[2];

void lab_init(void);
bool lab_in_process(void);
bool lab_under_tsan(void);
bool lab_on_debug_kernel(void);
bool lab_corrupts(void);
void lab_set_faults(bool wanted);
void lab_set_delay(const char *delay);
void lab_shell(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* A device on the hosts' control network, which is one Ethernet segment. */
struct host lab_add_control_device(int number);
void lab_remove_device(const struct host *host);

/* Enters its network namespace, and returns what host_leave() needs to come back. */
int host_enter(const struct host *host);
void host_leave(int home);

bool host_is_on_dpdk(const struct host *host);
bool both_ends_share_a_dpdk_port(void);
struct ibv_device *host_device(const struct host *host);
int host_socket(const struct host *host, int domain, int type);
uint64_t host_counter(const struct host *host, const char *name);
uint64_t host_udp_checksum_errors(const struct host *host);
uint64_t host_bytes_sent(const struct host *host, const char *netdev);
uint64_t kernel_slab_bytes(void);
void host_await_counter(const struct host *host, const char *name, uint64_t at_least);

/* The sum over both hosts. */
uint64_t lab_counter(const char *name);

/* Prints both hosts' counters, to explain a failure. */
void lab_show_counters(void);

/*
 * Call keep_waiting() in the loop that waits for @what. It lends the CPU to the
 * driver, and turns a hang into a failure that shows the counters.
 */
struct patience {
	const char *what;
	unsigned int rounds;
	time_t since;
};

void keep_waiting(struct patience *patience);

#endif /* VERBS_LAB_H */
