// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The randomised test of the transport, in TAP. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "world.h"

#define DEFAULT_SEEDS	3200
#define GROUPS		8

static const char *program;
static char last_words[200];
static u32 tests, failures;

/* So that a sanitizer's report, which ends in abort(), comes with its seed. */
const char *__asan_default_options(void)
{
	return "abort_on_error=1:quarantine_size_mb=16";
}

const char *__ubsan_default_options(void)
{
	return "abort_on_error=1:print_stacktrace=1";
}

static void on_crash(int signal)
{
	_exit(write(STDOUT_FILENO, last_words, strlen(last_words)) < 0 ? 2 : 1);
}

static void report(bool ok, const char *name)
{
	printf("%sok %u - %s\n", ok ? "" : "not ", ++tests, name);
	failures += !ok;
}

static bool try_seed(unsigned long long seed)
{
	const char *failure;

	snprintf(last_words, sizeof(last_words), "Bail out! seed %llu crashed: %s --seed %llu\n",
		 seed, program, seed);
	failure = run_seed(seed);
	if (failure)
		printf("# seed %llu: %s; to replay: %s --seed %llu\n", seed, failure, program, seed);
	return !failure;
}

static void try_seeds(unsigned long long first, unsigned long long count, bool keep_going)
{
	unsigned long long seed;
	bool ok = true;
	char name[80];

	for (seed = first; seed < first + count && (ok || keep_going); seed++)
		ok &= try_seed(seed);
	snprintf(name, sizeof(name), "seeds %llu to %llu", first, first + count - 1);
	report(ok, name);
}

static bool met(const char *what, u64 times)
{
	printf("# %s: %llu\n", what, (unsigned long long)times);
	return times;
}

#define MET_COUNTER(id) met(#id, coverage.counters[MRT_C_##id])
#define MET_STATUS(id) met(#id, coverage.statuses[MRT_##id])
#define MET_KIND(id) met(#id, coverage.kinds[MRT_##id])

static void report_coverage(void)
{
	report(MET_KIND(SEND) && MET_KIND(WRITE) && MET_KIND(READ) && MET_KIND(FETCH_ADD) &&
	       MET_KIND(CMP_SWAP) && MET_KIND(LOCAL) &&
	       met("early completions", coverage.early_completions) &&
	       met("early receives", coverage.early_receives), "every kind of request completed");
	report(MET_COUNTER(TX_RETRANSMITS_SACK) && MET_COUNTER(TX_RETRANSMITS_TIMEOUT) &&
	       MET_COUNTER(TX_RETRANSMITS_TAIL) && MET_COUNTER(RX_DUPLICATE) &&
	       MET_COUNTER(ACK_TOO_OLD) && MET_COUNTER(RCN_REDUCTIONS) && MET_COUNTER(RX_KEPT) &&
	       MET_COUNTER(RX_STORE_FULL) && MET_COUNTER(TX_BRNR_PROBES) && MET_COUNTER(RX_HRNR) &&
	       MET_COUNTER(RX_RNR_CANCEL) && MET_COUNTER(RX_NAK_FLOW) && MET_COUNTER(NO_MEMORY) &&
	       MET_COUNTER(PORT_FAILOVERS) && MET_COUNTER(TX_PORT_PROBES) &&
	       MET_COUNTER(RX_BEFORE_RESET),
	       "every kind of recovery ran");
	report(MET_STATUS(FLUSHED) && MET_STATUS(FLUSHED_EXECUTED) && MET_STATUS(LOCAL_PROTECTION) &&
	       MET_STATUS(INVALID_REQUEST) && MET_STATUS(REMOTE_ACCESS) &&
	       MET_STATUS(REMOTE_OPERATION) && MET_STATUS(RETRY_EXCEEDED) &&
	       MET_STATUS(RNR_EXCEEDED) &&
	       met("receives too short", coverage.recv_statuses[MRT_LOCAL_LENGTH]) &&
	       met("receives of a bad key", coverage.recv_statuses[MRT_LOCAL_ACCESS]),
	       "tags failed in every way");
	report(met("FSN wraps", coverage.fsn_wraps) && met("MSN wraps", coverage.msn_wraps) &&
	       met("CSN wraps", coverage.csn_wraps), "every sequence number wrapped");
}

static unsigned long long parse_count(const char *flag, const char *text)
{
	unsigned long long value;
	char *end;

	value = text ? strtoull(text, &end, 10) : 0;
	if (!text || *text < '0' || *text > '9' || *end) {
		fprintf(stderr, "%s: %s needs a number\n", program, flag);
		exit(2);
	}
	return value;
}

static void show_help(FILE *to)
{
	fprintf(to, "usage: %s [--seed N | --from N --count N [--keep-going]]\n"
		"  --seed N      replay one run, with a trace of its packets\n"
		"  --from N      the first seed (0)\n"
		"  --count N     how many seeds\n"
		"  --keep-going  do not stop at the first failure\n", program);
}

int main(int argc, char **argv)
{
	unsigned long long first = 0, count = 0;
	bool keep_going = false;
	int i;

	program = argv[0];
	for (i = 1; i < argc; i++) {
		const char *flag = argv[i];

		if (!strcmp(flag, "--seed")) {
			first = parse_count(flag, argv[++i]);
			count = 1;
			tracing = true;
		} else if (!strcmp(flag, "--from")) {
			first = parse_count(flag, argv[++i]);
		} else if (!strcmp(flag, "--count")) {
			count = parse_count(flag, argv[++i]);
		} else if (!strcmp(flag, "--keep-going")) {
			keep_going = true;
		} else if (!strcmp(flag, "--help")) {
			show_help(stdout);
			exit(0);
		} else {
			fprintf(stderr, "%s: there is no flag %s\n", program, flag);
			show_help(stderr);
			return 2;
		}
	}
	setvbuf(stdout, NULL, _IOLBF, 0);
	signal(SIGABRT, on_crash);

	puts("TAP version 13");
	if (count) {
		try_seeds(first, count, keep_going);
	} else {
		count = DEFAULT_SEEDS / GROUPS;
		for (i = 0; i < GROUPS; i++)
			try_seeds(first + i * count, count, keep_going);
		report_coverage();
	}
	printf("1..%u\n", tests);
	/* Runs that failed have leaked, which is no news. */
	if (failures)
		_exit(1);
	return 0;
}
