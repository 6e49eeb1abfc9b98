// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What "doctor" says of a device's encapsulation. */
#include "doctor.h"

/* The most that an IPv6 packet of a Write has besides its payload, in clear and under PSP. */
#define PLAIN_OVERHEAD	104
#define PSP_OVERHEAD	132

/* The MTU of a netdev that carries 4096 bytes of payload. */
unsigned int full_mtu_of(json_object *device)
{
	return 4096 + (encapsulation_of(device) == MRN_PSP ? PSP_OVERHEAD : PLAIN_OVERHEAD);
}

static unsigned long long counter_of(json_object *device, const char *name)
{
	unsigned long long count = 0;
	char path[PATH_MAX], text[32];
	FILE *file;

	if (flag_of(device, "in_process"))
		return number_of(member(device, "counters"), name);
	snprintf(path, sizeof(path), "/sys/class/infiniband/%s/ports/1/hw_counters/%s",
		 text_of(device, "device"), name);
	file = fopen(path, "re");
	if (!file)
		return 0;
	if (fgets(text, sizeof(text), file))
		count = strtoull(text, NULL, 10);
	fclose(file);
	return count;
}

/* Returns whether the device can send at all. */
bool check_framing(struct exam *exam, json_object *device)
{
	enum mrn_encapsulation encapsulation = encapsulation_of(device);
	unsigned long long foreign = counter_of(device, "rx_wrong_framing");
	unsigned long long bad = counter_of(device, "rx_psp_bad");
	const char *name = mrn_encapsulation_name(encapsulation);

	if (foreign)
		report(exam, WARNING, "framing",
		       "%llu packets have come in another encapsulation than %s; both ends need the same",
		       foreign, name);
	if (encapsulation == MRN_PSP && !number_of(device, "keys")) {
		report(exam, PROBLEM, "framing",
		       "psp has no key, so no QP reaches RTR; run: metaroce -d %s key set 0 FILE",
		       text_of(device, "device"));
		return false;
	}
	if (bad)
		report(exam, WARNING, "framing",
		       "%llu packets were altered, or under a key that this host lacks", bad);
	if (encapsulation != MRN_UDP)
		report(exam, OK, "framing", "%s", name);
	return true;
}

/* Returns whether the framing can go where the route does. */
bool check_framing_reaches(struct exam *exam, const struct echo *echo)
{
	enum mrn_encapsulation encapsulation = encapsulation_of(echo->device);
	char text[INET6_ADDRSTRLEN];
	struct found_route route;

	if ((encapsulation != MRN_ETHERNET && encapsulation != MRN_ESUN) ||
	    flag_of(echo->device, "dpdk") ||
	    route_find(&echo->source, &echo->destination, 0, false, &route) ||
	    IN6_IS_ADDR_UNSPECIFIED(&route.gateway))
		return true;
	report(exam, PROBLEM, "framing",
	       "the peer is behind the router %s, which forwards no frames of %s; use udp or psp",
	       address_format(&route.gateway, text), mrn_encapsulation_name(encapsulation));
	return false;
}
