// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Reading the file that "apply" takes, and finding all mistakes that the file alone shows. */
#include <ctype.h>
#include <stdarg.h>

#include <ini.h>

#include "description.h"

#define BYTE_ORDER_MARK	"\xef\xbb\xbf"
#define NO_BREAK_SPACE	"\xc2\xa0"
#define BLANKS		" \t"

struct reader {
	struct description *description;
	FILE *file;
	int line;
	int title_line;		/* of a section that has had no entry yet, or 0 */
	bool in_profile;
	json_object *keys;	/* that this section has had */
};

void mistake(const struct description *description, int line, const char *format, ...)
{
	va_list arguments;

	fprintf(stderr, "metaroce: %s:%d: ", description->path, line);
	va_start(arguments, format);
	vfprintf(stderr, format, arguments);
	va_end(arguments);
	fputc('\n', stderr);
	exit(EXIT_FAILURE);
}

#define refuse(reader, ...) mistake((reader)->description, (reader)->line, __VA_ARGS__)

/* inih says nothing of a section without entries. */
static void require_entries(const struct reader *reader)
{
	if (reader->title_line)
		mistake(reader->description, reader->title_line, "this section is empty");
}

/* Drops the comment, and all but one blank between words. To inih, an indented line would go on. */
static size_t squeeze(char *line)
{
	char *to = line;

	for (const char *from = line; *from; from++) {
		bool after_blank = to == line || to[-1] == ' ';

		if (after_blank && strchr("#;", *from))
			break;
		if (!strncmp(from, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE))) {
			from++;
		} else if (!isspace((unsigned char)*from)) {
			*to++ = *from;
			continue;
		}
		if (!after_blank)
			*to++ = ' ';
	}
	*to = 0;
	return to - line;
}

static char *next_line(char *to, int room, void *data)
{
	struct reader *reader = data;
	size_t size = 0, mark = strlen(BYTE_ORDER_MARK);
	char *line = NULL, *start;
	ssize_t len = getline(&line, &size, reader->file);

	if (len < 0) {
		free(line);
		return NULL;
	}
	start = line + (!reader->line++ && !strncmp(line, BYTE_ORDER_MARK, mark) ? mark : 0);
	if (strlen(line) != len)
		refuse(reader, "this is not text in UTF-8");
	/* A comment would otherwise swallow all the lines behind it. */
	if (line[strcspn(line, "\r") + strspn(line + strcspn(line, "\r"), "\r\n")])
		refuse(reader, "a line must end with LF or CRLF, and not with CR alone");
	if (squeeze(start) + 1 >= room)
		refuse(reader, "the line has more than %d characters", room - 2);
	if (*start == '[') {
		require_entries(reader);
		if (strcspn(start, "]") > strlen("[link ") + MAX_LINK_NAME)
			refuse(reader, "the name is too long");
		if (!strchr(start, ']') || strchr(start, ']')[1 + strspn(strchr(start, ']') + 1, " ")])
			refuse(reader, "a section starts with [link NAME] or [profile NAME]");
		reader->title_line = reader->line;
	} else if (*start && !strchr(start, '=')) {
		refuse(reader, "expected NAME = VALUE");
	}
	snprintf(to, room, "%s\n", start);
	free(line);
	return to;
}

static struct link *last_link(const struct reader *reader)
{
	return &reader->description->links[reader->description->num_links - 1];
}

static void begin_link(struct reader *reader, const char *name)
{
	struct description *description = reader->description;
	struct link *link = description->links;

	if (strpbrk(name, "%/"))
		mistake(description, reader->title_line, "a link's name has no %% and no /");
	for (; link < description->links + description->num_links; link++)
		if (!strcmp(link->name, name))
			mistake(description, reader->title_line, "line %d has this link too",
				link->line);
	if (description->num_links++ == MOST_LINKS)
		mistake(description, reader->title_line, "a file has at most %d links", MOST_LINKS);
	strscpy(link->name, name, sizeof(link->name));
	link->line = reader->title_line;
	link->udp_port = MRT_UDP_PORT;
	link->settings = json_object_new_object();
}

static void begin_profile(struct reader *reader, const char *name)
{
	const struct description *description = reader->description;
	int line = reader->title_line;
	struct profile *profile;
	struct link *link;

	if (!description->num_links)
		mistake(description, line, "a profile must follow its [link NAME]");
	if (!is_profile_name(name))
		mistake(description, line, "a profile's name has up to %d characters, without = / :",
			METAROCE_PROFILE_NAME_LEN - 1);
	link = last_link(reader);
	for (profile = link->profiles; profile < link->profiles + link->num_profiles; profile++)
		if (!strcmp(profile->name, name))
			mistake(description, line, "line %d has this profile too", profile->line);
	if (link->num_profiles++ == MRN_MAX_PROFILES)
		mistake(description, line, "a link has at most %d profiles", MRN_MAX_PROFILES);
	strscpy(profile->name, name, sizeof(profile->name));
	profile->line = line;
	profile->settings = json_object_new_object();
}

static void begin_section(struct reader *reader, const char *title)
{
	char kind[64], name[64], more;
	bool whole = sscanf(title, "%63s %63s %c", kind, name, &more) == 2;

	reader->in_profile = whole && !strcmp(kind, "profile");
	if (reader->in_profile)
		begin_profile(reader, name);
	else if (whole && !strcmp(kind, "link"))
		begin_link(reader, name);
	else
		mistake(reader->description, reader->title_line,
			"a section starts with [link NAME] or [profile NAME]");
	reader->title_line = 0;
	json_object_put(reader->keys);
	reader->keys = json_object_new_object();
}

/* Returns the UDP port if that is what it sets, and else 0. */
static u32 take_setting(struct reader *reader, json_object *settings, const char *name,
			const char *value)
{
	const struct mrt_setting *setting = mrt_setting_find(name);
	struct mru_complaint complaint;
	struct mru_config config = {};
	char item[512];

	snprintf(item, sizeof(item), "%s=%s", name, value);
	if (strpbrk(item, ", "))
		refuse(reader, "a setting has a name and a value of one word each");
	if (!mru_config_set(&config, item, &complaint))
		refuse(reader, "%s", complaint.text);
	if (reader->in_profile &&
	    (!setting || setting->scope == MRT_DEVICE || !strcmp(name, "ordered_placement")))
		refuse(reader, "a profile cannot hold %s", name);
	if (setting || !strcmp(name, "encapsulation"))
		set_text(settings, name, value);
	return config.udp_port;
}

static void take_key(const struct reader *reader, struct named_key *key, const char *path)
{
	struct mru_complaint complaint;

	if (*path != '/')
		refuse(reader, "a key is the path of its file, from /");
	if (!mru_key_read(path, key->bytes, &complaint))
		refuse(reader, "%s", complaint.text);
	key->line = reader->line;
}

static struct mrn_prefix take_prefix(const struct reader *reader, const char *word)
{
	struct mrn_prefix prefix;

	if (!mru_parse_prefix(word, &prefix))
		refuse(reader, "'%s' is not a prefix such as 10.10.0.0/16", word);
	return prefix;
}

static void take_profile_prefixes(struct reader *reader, struct link *link, char *words)
{
	struct profile *profile = &link->profiles[link->num_profiles - 1];
	const char *word;

	while ((word = strsep(&words, BLANKS)) && *word) {
		struct mrn_prefix prefix = take_prefix(reader, word);

		for (const struct profile *other = link->profiles; other < profile; other++)
			for (u32 i = 0; i < other->num_prefixes; i++)
				if (other->prefixes[i].len == prefix.len &&
				    ipv6_prefix_equal(&other->prefixes[i].addr, &prefix.addr,
						      prefix.len))
					refuse(reader, "the profile %s has %s too", other->name, word);
		if (profile->num_prefixes == MRN_MAX_PREFIXES)
			refuse(reader, "a profile has at most %d prefixes", MRN_MAX_PREFIXES);
		profile->prefixes[profile->num_prefixes++] = prefix;
	}
}

/* Of one link and of one plane at most, though it can be both. */
static void take_netdev(struct reader *reader, struct named_netdev *netdev, bool is_plane,
			const char *name)
{
	const struct description *description = reader->description;

	if (!*name || strpbrk(name, "/: ") || strlen(name) >= sizeof(netdev->name))
		refuse(reader, "'%s' is not the name of a netdev", name);
	for (const struct link *link = description->links; link <= last_link(reader); link++) {
		const struct named_netdev *others = is_plane ? link->planes : &link->netdev;

		for (u32 i = 0; i < (is_plane ? MRT_MAX_PORTS : 1); i++)
			if (!strcmp(others[i].name, name))
				refuse(reader, "line %d has %s too", others[i].line, name);
	}
	strscpy(netdev->name, name, sizeof(netdev->name));
	netdev->line = reader->line;
}

static void take_plane(struct reader *reader, struct link *link, const char *digits, char *words)
{
	const char *word, *refusal;
	u32 number;

	if (*mru_read_digits(digits, &number) || number >= MRT_MAX_PORTS)
		refuse(reader, "planes go from plane0 to plane%d", MRT_MAX_PORTS - 1);
	if (link->planes[number].line)
		refuse(reader, "line %d has this plane too", link->planes[number].line);
	take_netdev(reader, &link->planes[number], true, strsep(&words, BLANKS));
	while ((word = strsep(&words, BLANKS))) {
		struct mrn_prefix prefix = take_prefix(reader, word);

		refusal = link->subnets.of[number][!!ipv6_addr_v4mapped(&prefix.addr)].len ?
			  "a plane has one prefix for each version of IP" :
			  mrn_subnets_refuse(&link->subnets, &prefix);
		if (refusal)
			refuse(reader, "%s: %s", word, refusal);
		mrn_subnets_add(&link->subnets, number, &prefix);
	}
}

static int take_entry(void *data, const char *title, const char *name, const char *value)
{
	struct reader *reader = data;
	struct link *link;
	char words[256];

	if (reader->title_line)
		begin_section(reader, title);
	if (!reader->keys)
		refuse(reader, "this must follow a [link NAME]");
	link = last_link(reader);
	strscpy(words, value, sizeof(words));
	if (reader->in_profile && !strcmp(name, "prefix")) {
		take_profile_prefixes(reader, link, words);
		return true;
	}

	if (member(reader->keys, name))
		refuse(reader, "line %llu has %s too", number_of(reader->keys, name), name);
	set_number(reader->keys, name, reader->line);
	if (reader->in_profile)
		take_setting(reader, link->profiles[link->num_profiles - 1].settings, name, value);
	else if (!strcmp(name, "netdev"))
		take_netdev(reader, &link->netdev, false, value);
	else if (!strcmp(name, "key0") || !strcmp(name, "key1"))
		take_key(reader, &link->keys[name[strlen("key")] - '0'], value);
	else if (!strncmp(name, "plane", strlen("plane")))
		take_plane(reader, link, name + strlen("plane"), words);
	else
		link->udp_port = take_setting(reader, link->settings, name, value) ?: link->udp_port;
	return true;
}

void description_read(struct description *description, FILE *file)
{
	struct reader reader = { description, file };
	int line = ini_parse_stream(next_line, &reader, take_entry, &reader);

	if (line < 0 || ferror(file))
		err(EXIT_FAILURE, "%s", description->path);
	if (line)
		mistake(description, line, "expected NAME = VALUE");
	require_entries(&reader);
	json_object_put(reader.keys);
	for (u32 i = 0; i < description->num_links; i++)
		if (!description->links[i].netdev.line)
			mistake(description, description->links[i].line, "this link has no netdev");
}
