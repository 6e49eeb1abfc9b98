// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Requests from the guest. Each is a line of a function's number and some words,
 * and is answered by a line that starts with "ok" or "error".
 */
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "model.h"

#define MAX_LINE 512

static bool parse_number(const char *text, u32 *value)
{
	char *end;
	u64 number = strtoull(text, &end, 10);

	if (end == text || *end || number > U32_MAX)
		return false;
	*value = number;
	return true;
}

static bool assign(struct function *fn, const char *word)
{
	const struct {
		const char *prefix;
		u32 *value;
	} settings[] = {
#define SETTING(name) { #name "=", &fn->set.name }
		SETTING(odd_ids), SETTING(old_queues), SETTING(merge), SETTING(eagain),
		SETTING(miss_doorbells), SETTING(loss), SETTING(duplicate), SETTING(reorder),
		SETTING(corrupt), SETTING(bad_tx_index), SETTING(bad_rx_index),
		SETTING(bad_rx_length), SETTING(hang), SETTING(all_ones),
	};

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		size_t len = strlen(settings[i].prefix);

		if (!strncmp(word, settings[i].prefix, len))
			return parse_number(word + len, settings[i].value);
	}
	return false;
}

static void report_queues(const struct queue *queues, const char *name, FILE *to)
{
	for (int i = 0; i < MAX_QUEUES; i++)
		if (queues[i].exists)
			fprintf(to, " %s%d_frames=%" PRIu64 " %s%d_bytes=%" PRIu64
				" %s%d_doorbells=%" PRIu64, name, i, queues[i].frames,
				name, i, queues[i].bytes, name, i, queues[i].doorbells);
}

static void report_counters(struct function *fn, FILE *to)
{
#define REPORT(name) fprintf(to, " " #name "=%" PRIu64, fn->count.name)
	REPORT(interrupts);
	REPORT(eagains);
	REPORT(missed_doorbells);
	REPORT(merged);
	REPORT(rx_ring_empty);
	REPORT(rx_scattered);
	REPORT(tx_gathered);
	REPORT(lif_inits);
	fprintf(to, " lifs=%d ports=%d", fn->session.lif.exists, !!fn->session.port_info);
	report_queues(fn->session.lif.queues[IONIC_QTYPE_TXQ], "tx", to);
	report_queues(fn->session.lif.queues[IONIC_QTYPE_RXQ], "rx", to);
}

static bool obey(struct function *fn, const char *word, FILE *to)
{
	if (!strcmp(word, "counters")) {
		report_counters(fn, to);
	} else if (!strcmp(word, "commands")) {
		commands_report(fn, to);
	} else if (!strcmp(word, "plain")) {
		memset(&fn->set, 0, sizeof(fn->set));
	} else if (!strcmp(word, "unplug") || !strcmp(word, "plug")) {
		fn->unplugged = word[0] == 'u';
		link_update(fn);
	} else if (!strcmp(word, "forget-mac")) {
		memset(fn->mac, 0, sizeof(fn->mac));
	} else if (!strcmp(word, "warn")) {
		notify(fn, &(union ionic_notifyq_comp){ .reset.ecode = IONIC_EVENT_RESET });
	} else if (!strcmp(word, "stop")) {
		firmware_stop(fn);
	} else if (!strcmp(word, "start")) {
		firmware_start(fn);
	} else {
		return assign(fn, word);
	}
	return true;
}

static void answer(struct function *functions, int count, char *line, int fd)
{
	char *word = strtok(line, " "), *text;
	size_t len;
	u32 number;
	FILE *to;

	if (!word || !parse_number(word, &number) || number >= count) {
		dprintf(fd, "error: a request starts with a function's number, below %d\n", count);
		return;
	}
	to = open_memstream(&text, &len);
	if (!to)
		die("out of memory");
	while ((word = strtok(NULL, " ")) && obey(&functions[number], word, to))
		;
	fclose(to);
	if (word)
		dprintf(fd, "error: cannot understand '%s'\n", word);
	else
		dprintf(fd, "ok%s\n", text);
	free(text);
}

bool control_serve(struct function *functions, int count, int fd)
{
	static char line[MAX_LINE];
	static size_t used;
	char input[MAX_LINE];
	ssize_t len = read(fd, input, sizeof(input));

	for (ssize_t i = 0; i < len; i++) {
		if (input[i] != '\n') {
			if (used < sizeof(line))
				line[used++] = input[i];
			continue;
		}
		if (used < sizeof(line)) {
			line[used] = '\0';
			answer(functions, count, line, fd);
		} else {
			dprintf(fd, "error: the request is too long\n");
		}
		used = 0;
	}
	return len > 0;
}
