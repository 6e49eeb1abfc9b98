/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What every test program includes. It supplies main(). */
#ifndef VERBS_HARNESS_H
#define VERBS_HARNESS_H

#include <kselftest_harness.h>

#include "require.h"
#include "work.h"

/* keep_waiting() reports a hang well before this, and says more. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT	540

/*
 * A fixture whose self->pair the test opens, or @setup does. Closing it checks
 * all memory, and that no completion is left over.
 *
 * Name a variant that wants faults "lossy" or "lossy_ipv6": run.sh then groups
 * it with the others, and spares the lab a change.
 */
#define PAIR_FIXTURE(name, setup)			\
	FIXTURE(name) { struct pair pair; };		\
	FIXTURE_SETUP(name) { setup; }			\
	FIXTURE_TEARDOWN(name) { pair_close(PAIR); }	\
	struct takes_the_semicolon

/* The same, run with variant->lossy false and true. */
#define NETWORK_FIXTURE(name, setup)			\
	FIXTURE_VARIANT(name) { bool lossy; };		\
	PAIR_FIXTURE(name, setup);			\
	FIXTURE_VARIANT_ADD(name, clean) { false };	\
	FIXTURE_VARIANT_ADD(name, lossy) { true };	\
	struct takes_the_semicolon

/* The same, for what happens only under faults. The test opens the pair. */
#define LOSSY_FIXTURE(name)				\
	FIXTURE_VARIANT(name) {};			\
	PAIR_FIXTURE(name, {});				\
	FIXTURE_VARIANT_ADD(name, lossy) {};		\
	struct takes_the_semicolon

/* For a test, or a fixture's set-up, that is about the kernel itself. */
#define KERNEL_ONLY(reason) do {			\
	if (lab_in_process())				\
		SKIP(return, "kernel only: " reason);	\
} while (0)

/* The fixture's pair, and its ends. */
#define PAIR	(&self->pair)
#define A	(&self->pair.a)
#define B	(&self->pair.b)

/* @call returns an object, and must refuse to. */
#define EXPECT_REFUSAL(err, call) do {		\
	const void *refused_object;		\
	int refused_errno;			\
						\
	errno = 0;				\
	refused_object = (call);		\
	refused_errno = errno;			\
	EXPECT_EQ(NULL, refused_object);	\
	EXPECT_EQ(err, refused_errno);		\
} while (0)

int main(int argc, char **argv)
{
	lab_init();
	return test_harness_run(argc, argv);
}

#endif /* VERBS_HARNESS_H */
