// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The command line of a randomised test, which reports in TAP. */
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "search.h"

#define GROUPS 8

bool tracing;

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

void trace(const char *format, ...)
{
	va_list args;

	if (!tracing)
		return;
	printf("# %12.3f ", (double)sim_now / US);
	va_start(args, format);
	vprintf(format, args);
	va_end(args);
	putchar('\n');
}

void report(bool ok, const char *name)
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

bool met(const char *what, u64 times)
{
	printf("# %s: %llu\n", what, (unsigned long long)times);
	return times;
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
#ifndef __SANITIZE_ADDRESS__
	signal(SIGSEGV, on_crash);
#endif

	puts("TAP version 13");
	if (count) {
		try_seeds(first, count, keep_going);
	} else {
		count = default_seeds / GROUPS;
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
