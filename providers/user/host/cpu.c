// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A thread's state while it runs the NIC, which stands in for the kernel's per-CPU state, and
 * the NIC's clock, random numbers and memory.
 */
#include <sanitizer/asan_interface.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#include "device.h"

struct cpu {
	struct mrn_scratch scratch;
	struct mru_batch batch;
	struct mru_drafts drafts;
	u8 plain[MRN_PLAIN_SIZE];
};

static __thread struct cpu *cpu;
static __thread u32 depth;
static __thread int cancel_state;
static __thread u64 random_state;
static pthread_key_t at_exit;

static void free_cpu(void *ended)
{
	cpu = NULL;
	free(ended);
}

static void forget_random_state(void)
{
	random_state = 0;
}

static void __attribute__((constructor)) cpu_init(void)
{
	pthread_key_create(&at_exit, free_cpu);
	pthread_atfork(NULL, NULL, forget_random_state);
}

/* mrn_host_enter() has no way to fail, so this waits for memory. */
static void create_cpu(void)
{
	while (!(cpu = calloc(1, sizeof(*cpu))))
		usleep(1000);
	mrn_scratch_init(&cpu->scratch, cpu->plain);
	mru_guard_thread();
	pthread_setspecific(at_exit, cpu);
}

/* Programs cancel threads that poll, and a system call must not end one that holds our locks. */
void mrn_host_enter(void)
{
	if (depth++)
		return;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	if (unlikely(!cpu))
		create_cpu();
	rcu_read_lock();
}

void mrn_host_leave(void)
{
	if (--depth)
		return;
	rcu_read_unlock();
	pthread_setcancelstate(cancel_state, NULL);
}

struct mrn_scratch *mrn_host_scratch(void)
{
	return &cpu->scratch;
}

struct mru_batch *mru_thread_batch(void)
{
	return &cpu->batch;
}

struct mru_drafts *mru_thread_drafts(void)
{
	return &cpu->drafts;
}

u64 mrn_host_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

void msleep(unsigned int ms)
{
	usleep(ms * 1000);
}

/* Not for secrets. Impairment draws several for each packet, too many for a system call each. */
u32 get_random_u32(void)
{
	unsigned short state[3];
	u32 value;

	if (unlikely(!random_state))
		random_state = (u64)arc4random() << 32 | arc4random();
	memcpy(state, &random_state, sizeof(state));
	value = jrand48(state);
	memcpy(&random_state, state, sizeof(state));
	return value;
}

void *shim_zalloc(size_t size)
{
	return calloc(1, size);
}

void *mrn_host_alloc(struct mrn_engine *engine, size_t size)
{
	return malloc(size);
}

bool mrn_host_shelve(void *memory, size_t size)
{
	ASAN_POISON_MEMORY_REGION(memory, size);
	return true;
}

void mrn_host_unshelve(void *memory, size_t size)
{
	ASAN_UNPOISON_MEMORY_REGION(memory, size);
}
