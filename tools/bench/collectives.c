// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * collectives BYTES ROUNDS [timed]
 *
 * All-reduce and all-to-all, with every value checked on every rank. Sizes range
 * up to BYTES, so that MPI's inline, eager and rendezvous protocols take part.
 *
 * With "timed", only all-reduces of BYTES follow each other, and the first and the last
 * are checked. It prints the seconds that each of the others took on average.
 */

#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_BYTES	(1 << 28)
#define SIZE_STEP	64

static int rank, ranks;
static uint64_t *sent, *received;
static uint64_t generation;

/* Differs with every argument and every call, so stale or misplaced data shows. */
static uint64_t value(int from, int to, int index)
{
	uint64_t x = ((generation * ranks + from) * ranks + to) * MAX_BYTES + index + 1;

	x *= 0x9e3779b97f4a7c15;
	return x ^ x >> 29;
}

static void expect(const char *name, size_t index, uint64_t expected)
{
	if (received[index] == expected)
		return;
	fprintf(stderr, "%s: value %zu on rank %d is wrong\n", name, index, rank);
	MPI_Abort(MPI_COMM_WORLD, 1);
}

static void all_reduce(const char *name, int count)
{
	for (int i = 0; i < count; i++)
		sent[i] = value(rank, 0, i);

	MPI_Allreduce(sent, received, count, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);

	for (int i = 0; i < count; i++) {
		uint64_t sum = 0;

		for (int peer = 0; peer < ranks; peer++)
			sum += value(peer, 0, i);
		expect(name, i, sum);
	}
}

static void all_to_all(const char *name, int count)
{
	for (int peer = 0; peer < ranks; peer++)
		for (int i = 0; i < count; i++)
			sent[(size_t)peer * count + i] = value(rank, peer, i);

	MPI_Alltoall(sent, count, MPI_UINT64_T, received, count, MPI_UINT64_T, MPI_COMM_WORLD);

	for (int peer = 0; peer < ranks; peer++)
		for (int i = 0; i < count; i++)
			expect(name, (size_t)peer * count + i, value(peer, rank, i));
}

static void run(const char *name, void (*collective)(const char *, int), int most, long rounds)
{
	for (long round = 0; round < rounds; round++) {
		for (int count = most; count; count /= SIZE_STEP) {
			generation++;
			collective(name, count);
		}
	}

	MPI_Barrier(MPI_COMM_WORLD);
	if (!rank)
		printf("%s on %d ranks: every value correct\n", name, ranks);
}

static void time_all_reduce(int count, long rounds)
{
	double started;

	all_reduce("all-reduce", count);
	MPI_Barrier(MPI_COMM_WORLD);
	started = MPI_Wtime();
	for (long round = 0; round < rounds; round++)
		MPI_Allreduce(sent, received, count, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
	started = MPI_Wtime() - started;
	generation++;
	all_reduce("all-reduce", count);
	if (!rank)
		printf("%.9f s for each all-reduce\n", started / rounds);
}

int main(int argc, char **argv)
{
	int timed = argc == 4 && !strcmp(argv[3], "timed");
	long bytes = argc == 3 + timed ? strtol(argv[1], NULL, 0) : 0;
	long rounds = argc == 3 + timed ? strtol(argv[2], NULL, 0) : 0;
	int count = bytes / sizeof(*sent);

	if (bytes < (long)sizeof(*sent) || bytes > MAX_BYTES || rounds < 1) {
		fprintf(stderr, "usage: collectives BYTES ROUNDS [timed], with 8 to %d bytes\n",
			MAX_BYTES);
		return 2;
	}

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	sent = calloc(ranks, bytes);
	received = calloc(ranks, bytes);
	if (!sent || !received) {
		perror("collectives");
		return 1;
	}

	if (timed) {
		time_all_reduce(count, rounds);
	} else {
		run("all-reduce", all_reduce, count, rounds);
		run("all-to-all", all_to_all, count, rounds);
	}

	MPI_Finalize();
	return 0;
}
