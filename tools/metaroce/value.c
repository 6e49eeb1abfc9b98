// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Reading, writing and printing values. A member that is missing is empty, 0 or false. */
#include <time.h>

#include "metaroce.h"

json_object *member(json_object *object, const char *name)
{
	return json_object_object_get(object, name);
}

const char *text_of(json_object *object, const char *name)
{
	return json_object_get_string(member(object, name)) ?: "";
}

unsigned long long number_of(json_object *object, const char *name)
{
	return json_object_get_uint64(member(object, name));
}

bool flag_of(json_object *object, const char *name)
{
	return json_object_get_boolean(member(object, name));
}

void set_number(json_object *object, const char *name, uint64_t value)
{
	json_object_object_add(object, name, json_object_new_uint64(value));
}

void set_text(json_object *object, const char *name, const char *value)
{
	json_object_object_add(object, name, json_object_new_string(value));
}

void print_json(json_object *value)
{
	puts(json_object_to_json_string_ext(value, JSON_C_TO_STRING_NOSLASHESCAPE));
}

/* Good until the next call. */
const char *duration(uint64_t ns)
{
	static char text[32];

	if (!ns)
		return "-";
	if (ns < 1000000)
		snprintf(text, sizeof(text), "%.1f us", (double)ns / 1e3);
	else
		snprintf(text, sizeof(text), "%.2f ms", (double)ns / 1e6);
	return text;
}

void sleep_ms(long ms)
{
	fflush(stdout);
	nanosleep(&(struct timespec){ ms / 1000, ms % 1000 * 1000000 }, NULL);
}
