// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A device's part of a survey by the metaroce program: a JSON array, whose objects have
 * the members that the program makes of the kernel's netlink answers.
 */
#include <arpa/inet.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../../../kernel/nic/algorithm.h"
#include "device.h"

#define NAME_OF(id, counter) #counter,

static const char *const counter_names[] = {
	MRT_COUNTERS(NAME_OF)
	MRN_COUNTERS(NAME_OF)
};

struct report {
	FILE *file;
	bool empty;		/* the innermost array or object, so far */
};

/* @name is NULL in an array. */
static void put_name(struct report *report, const char *name)
{
	if (!report->empty)
		fputc(',', report->file);
	if (name)
		fprintf(report->file, "\"%s\":", name);
	report->empty = false;
}

static void put_opening(struct report *report, const char *name, char bracket)
{
	put_name(report, name);
	fputc(bracket, report->file);
	report->empty = true;
}

static void put_closing(struct report *report, char bracket)
{
	fputc(bracket, report->file);
	report->empty = false;
}

static void put_number(struct report *report, const char *name, u64 value)
{
	put_name(report, name);
	fprintf(report->file, "%" PRIu64, value);
}

static void put_flag(struct report *report, const char *name, bool set)
{
	if (!set)
		return;
	put_name(report, name);
	fputs("true", report->file);
}

static void put_text(struct report *report, const char *name, const char *text)
{
	put_opening(report, name, '"');
	for (; *text; text++)
		fprintf(report->file, (u8)*text < ' ' || strchr("\"\\", *text) ? "\\u%04x" : "%c",
			*text);
	put_closing(report, '"');
}

static void put_numbers(struct report *report, const char *name, const u64 *values, u32 count)
{
	put_opening(report, name, '[');
	for (u32 i = 0; i < count; i++)
		put_number(report, NULL, values[i]);
	put_closing(report, ']');
}

static void put_address(struct report *report, const char *name, const struct in6_addr *addr)
{
	char text[INET6_ADDRSTRLEN];
	bool ipv4 = ipv6_addr_v4mapped(addr);

	inet_ntop(ipv4 ? AF_INET : AF_INET6, &addr->s6_addr32[ipv4 ? 3 : 0], text, sizeof(text));
	put_text(report, name, text);
}

static void begin_entry(struct report *report, const struct mru_device *dev)
{
	put_opening(report, NULL, '{');
	put_text(report, "device", MRU_DEVICE_NAME);
	put_number(report, "id", dev->id);
}

static void put_prefixes(struct report *report, const struct mrn_prefix prefixes[2])
{
	if (!prefixes[0].len && !prefixes[1].len)
		return;
	put_opening(report, "prefixes", '[');
	for (int ipv4 = true; ipv4 >= 0; ipv4--) {
		if (!prefixes[ipv4].len)
			continue;
		put_opening(report, NULL, '{');
		put_address(report, "destination", &prefixes[ipv4].addr);
		put_number(report, "length", prefixes[ipv4].len);
		put_closing(report, '}');
	}
	put_closing(report, ']');
}

static void put_plane_totals(struct report *report, struct mru_device *dev)
{
	struct mrn_plane_totals totals;

	put_opening(report, "plane_totals", '[');
	for (u32 i = 0; i < dev->port->port.num_planes; i++) {
		mrn_plane_read(&dev->nic, i, &totals);
		put_opening(report, NULL, '{');
		put_numbers(report, "plane_counters", totals.counters, MRN_NUM_PLANE_COUNTERS);
		put_number(report, "rtt_ns", totals.rtt);
		put_flag(report, "silent", totals.silent);
		put_flag(report, "degraded", totals.degraded);
		put_closing(report, '}');
	}
	put_closing(report, ']');
}

static void put_description(struct report *report, struct mru_device *dev)
{
	const struct mru_port *port = &dev->port->port;
	u32 algorithm = dev->nic.config.algorithm;

	put_text(report, "netdev", port->home.name);
	put_flag(report, "routed", port->routed);
	put_number(report, "udp_port", dev->udp_port);
	put_text(report, "encapsulation", mrn_framing_name(dev->nic.framing));
	put_number(report, "keys", dev->nic.psp.present);
	put_number(report, "key_slot", dev->nic.psp.sending);
	put_text(report, "algorithm",
		 algorithm == MRU_OWN_ALGORITHM ? dev->algorithm.name : mrt_algorithms[algorithm]->name);
	put_flag(report, "in_process", true);
	put_flag(report, "dpdk", port->planes[0].ifindex == MRU_FIRST_DPDK_PORT);
	put_flag(report, "impaired", dev->impaired);
	put_opening(report, "listeners", '"');
	dev->role->list_listeners(dev, report->file);
	put_closing(report, '"');
	put_number(report, "mtu", mru_port_payload(dev, port));
	put_opening(report, "gids", '[');
	for (u32 i = 0; i < MRU_MAX_GIDS; i++) {
		if (!port->gids[i].ifindex)
			continue;
		put_opening(report, NULL, '{');
		put_number(report, "index", i);
		put_address(report, "address", &port->gids[i].addr);
		put_closing(report, '}');
	}
	put_closing(report, ']');
	put_opening(report, "planes", '[');
	for (u32 i = 0; i < port->num_planes; i++) {
		put_opening(report, NULL, '{');
		put_number(report, "plane", i);
		put_text(report, "netdev", port->planes[i].name);
		put_flag(report, "up", port->planes[i].up);
		put_prefixes(report, port->subnets.of[i]);
		put_closing(report, '}');
	}
	put_closing(report, ']');
	put_opening(report, "settings", '{');
	for (const struct mrt_setting *at = mrt_settings; at < mrt_settings + MRT_NUM_SETTINGS;
	     at++)
		put_number(report, at->name, mrt_config_get(&dev->nic.config, at));
	put_closing(report, '}');
}

static void put_device(struct report *report, struct mru_device *dev, bool describe)
{
	struct mrn_totals totals;

	begin_entry(report, dev);
	if (describe)
		put_description(report, dev);
	else
		put_number(report, "pid", getpid());
	put_plane_totals(report, dev);
	mrn_device_totals(&dev->nic, &totals);
	put_numbers(report, "rtt_histogram", totals.rtt_histogram, MRT_RTT_BUCKETS);
	put_numbers(report, "cc_counters", totals.cc_counters, METAROCE_CC_COUNTERS);
	put_opening(report, "counters", '{');
	for (u32 i = 0; i < MRN_NUM_COUNTERS; i++)
		put_number(report, counter_names[i], totals.counters[i]);
	put_closing(report, '}');
	put_closing(report, '}');
}

static void put_state(struct report *report, const struct mrn_route *route, u32 window,
		      u32 in_flight, const struct mrt_rtt *rtt)
{
	put_address(report, "source", &route->src);
	put_address(report, "destination", &route->dst);
	put_number(report, "window", window);
	put_number(report, "in_flight", in_flight);
	put_number(report, "rtt_ns", rtt->srtt);
}

static void put_flow(struct report *report, struct mrn_conn *conn, const struct mrt_tx_flow *flow)
{
	const struct mrt_cc_counts *now = &flow->counts, *past = &flow->past_counts;

	put_opening(report, NULL, '{');
	put_number(report, "qpn", conn->transport.qpn);
	put_number(report, "flow", flow->id);
	put_number(report, "plane", mrn_conn_plane(conn, flow->pair));
	put_number(report, "source_port", flow->entropy);
	put_state(report, mrn_conn_route(conn, flow->pair), flow->fwnd, flow->outstanding,
		  &flow->rtt);
	put_number(report, "delivered", past->delivered + now->delivered);
	put_number(report, "marked", past->marked + now->marked);
	put_number(report, "retransmitted", past->retransmitted + now->retransmitted);
	put_number(report, "timed_out", past->timed_out + now->timed_out);
	put_closing(report, '}');
}

static void put_connection(struct report *report, struct mru_device *dev, struct mrn_conn *conn)
{
	const struct mrt_conn *transport = &conn->transport;
	struct mrn_qp *qp;
	u32 tags = 0;

	list_for_each_entry(qp, &conn->engine.qps, link)
		tags++;
	if (!transport->open || !tags)
		return;
	begin_entry(report, dev);
	put_number(report, "pid", getpid());
	put_number(report, "qpn", transport->qpn);
	put_number(report, "peer_qpn", transport->peer_qpn);
	put_number(report, "mtu", transport->mtu);
	put_number(report, "tags", tags);
	put_text(report, "algorithm", mrn_algorithm_of(transport));
	put_text(report, "profile", conn->tuning->profile);
	put_state(report, conn->routes, transport->window.qwnd, transport->outstanding,
		  &transport->rtt);
	put_number(report, "rate_hint_gbps", transport->window.target_gbps);
	put_closing(report, '}');
	for (u32 i = 0; i < transport->num_flows; i++)
		if (transport->flows[i].fwnd || transport->flows[i].outstanding)
			put_flow(report, conn, &transport->flows[i]);
}

static void put_connections(struct report *report, struct mru_device *dev)
{
	struct mrn_conn *conn;

	mutex_lock(&dev->nic.mutex);
	list_for_each_entry(conn, &dev->nic.conns, link) {
		spin_lock(&conn->engine.lock);
		put_connection(report, dev, conn);
		spin_unlock(&conn->engine.lock);
	}
	mutex_unlock(&dev->nic.mutex);
}

/* The hub has checked @list. */
static void change_device_settings(struct mru_device *dev, const char *list)
{
	struct mru_config config = { .settings = dev->nic.config, .algorithm = dev->algorithm };
	struct mru_complaint complaint;

	mru_config_set(&config, list, &complaint);
	mutex_lock(&dev->nic.mutex);
	for (u32 i = 0; i < MRT_NUM_SETTINGS; i++)
		WRITE_ONCE(((u32 *)&dev->nic.config)[i], ((u32 *)&config.settings)[i]);
	mutex_unlock(&dev->nic.mutex);
}

static void change_device_impairment(struct mru_device *dev, const char *list)
{
	struct mru_complaint complaint;
	struct mru_config config;

	mru_config_impair(&config, list, &complaint);
	mru_impair_set(dev, &config.impairment);
}

/**
 * mru_answer_survey() - Do what the metaroce program asks of one device
 * @dev: the device, whose port and settings only the calling thread changes
 * @survey: the question
 * @to: the socket for the report
 * @describe: whether this is the hub's device, which speaks for all that its members share
 *
 * The report goes in a file, so that a reader who has stopped holds up nobody.
 */
void mru_answer_survey(struct mru_device *dev, const struct mru_survey *survey, int to,
		       bool describe)
{
	int fd = memfd_create("metaroce-report", MFD_CLOEXEC);
	struct mru_message message = { .type = MRU_REPORT, .num_fds = 1, .fds = { fd } };
	struct report report = { fdopen(fd, "w"), true };

	if (survey->question == MRU_ASK_TO_SET)
		change_device_settings(dev, survey->settings);
	else if (survey->question == MRU_ASK_TO_IMPAIR)
		change_device_impairment(dev, survey->settings);
	else
		mru_keys_change(dev, survey);
	if (!report.file) {
		mru_message_close_fds(&message);
		return;
	}
	put_opening(&report, NULL, '[');
	if (survey->question == MRU_ASK_CONNECTIONS)
		put_connections(&report, dev);
	else
		put_device(&report, dev, describe);
	put_closing(&report, ']');
	if (!fflush(report.file))
		mru_message_send(to, &message, MSG_DONTWAIT);
	fclose(report.file);
}
