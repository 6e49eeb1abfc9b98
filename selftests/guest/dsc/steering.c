// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Frames made by hand, from h0 to h1. Each has a wrong mCRC, so rx_bad_crc counts
 * those that reach the device, by the direct path or through the stack.
 */

#include <arpa/inet.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <netinet/ether.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>
#include <sys/ioctl.h>

#include "lib/harness.h"

#define UDP_PORT	2766
#define PAYLOAD		64

struct frame {
	struct ether_header eth;
	bool tagged, ipv6;
	struct iphdr ip;
	struct ip6_hdr ip6;
	struct udphdr udp;
	uint16_t checksum_error;
	size_t cut;
};

FIXTURE(steering)
{
	struct frame frame;
	int fd;
};

FIXTURE_VARIANT(steering)
{
	bool ipv6;
};

FIXTURE_VARIANT_ADD(steering, ipv4) { false };
FIXTURE_VARIANT_ADD(steering, ipv6) { true };

FIXTURE_SETUP(steering)
{
	const uint16_t len = sizeof(struct udphdr) + PAYLOAD;
	struct sockaddr_ll link = { .sll_family = AF_PACKET };
	struct ifreq netdev = { .ifr_name = "eth0" };
	const char *mac = getenv("H1_MAC");
	struct frame *frame = &self->frame;

	self->fd = host_socket(&lab_hosts[0], AF_PACKET, SOCK_RAW);
	ASSERT_EQ(0, ioctl(self->fd, SIOCGIFINDEX, &netdev));
	link.sll_ifindex = netdev.ifr_ifindex;
	ASSERT_EQ(0, bind(self->fd, (struct sockaddr *)&link, sizeof(link)));

	*frame = (struct frame){
		.eth = { .ether_shost = { 2, 0, 0, 0, 0, 9 },
			 .ether_type = htons(variant->ipv6 ? ETHERTYPE_IPV6 : ETHERTYPE_IP) },
		.ipv6 = variant->ipv6,
		.ip = { .version = 4, .ihl = 5, .tot_len = htons(sizeof(frame->ip) + len),
			.ttl = 64, .protocol = IPPROTO_UDP },
		.ip6 = { .ip6_flow = htonl(6 << 28), .ip6_plen = htons(len),
			 .ip6_nxt = IPPROTO_UDP, .ip6_hlim = 64 },
		.udp = { .source = htons(50000), .dest = htons(UDP_PORT), .len = htons(len) },
	};
	require(mac && ether_aton_r(mac, (struct ether_addr *)frame->eth.ether_dhost));
	inet_pton(AF_INET, lab_hosts[0].ip4, &frame->ip.saddr);
	inet_pton(AF_INET, lab_hosts[1].ip4, &frame->ip.daddr);
	inet_pton(AF_INET6, lab_hosts[0].ip6, &frame->ip6.ip6_src);
	inet_pton(AF_INET6, lab_hosts[1].ip6, &frame->ip6.ip6_dst);
}

FIXTURE_TEARDOWN(steering)
{
	close(self->fd);
}

static uint16_t ip_checksum(const struct iphdr *ip)
{
	uint16_t words[sizeof(*ip) / 2];
	uint32_t sum = 0;

	memcpy(words, ip, sizeof(words));
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		sum += words[i];
	sum = (sum & 0xffff) + (sum >> 16);
	return ~(sum + (sum >> 16));
}

static void send_frame(int fd, struct frame frame)
{
	static const uint8_t tag[] = { 0x81, 0x00, 0, 99 };
	uint8_t bytes[256], *at = bytes;

	frame.ip.check = ip_checksum(&frame.ip) ^ frame.checksum_error;
	at = mempcpy(at, &frame.eth, 2 * ETH_ALEN);
	at = mempcpy(at, tag, frame.tagged ? sizeof(tag) : 0);
	at = mempcpy(at, &frame.eth.ether_type, sizeof(frame.eth.ether_type));
	if (frame.ipv6)
		at = mempcpy(at, &frame.ip6, sizeof(frame.ip6));
	else
		at = mempcpy(at, &frame.ip, sizeof(frame.ip));
	at = mempcpy(at, &frame.udp, sizeof(frame.udp));
	memset(at, 0x55, PAYLOAD);
	require(send(fd, bytes, at - bytes + PAYLOAD - frame.cut, 0) > 0);
}

/* RSS may part the two frames, so a last one leaves the first time to arrive. */
static bool reaches_the_device(int fd, struct frame spoilt, struct frame sound)
{
	const struct host *host = &lab_hosts[1];
	uint64_t before = host_counter(host, "rx_bad_crc");

	send_frame(fd, spoilt);
	for (int i = 1; i <= 2; i++) {
		send_frame(fd, sound);
		host_await_counter(host, "rx_bad_crc", before + i);
		usleep(5000);
	}
	return host_counter(host, "rx_bad_crc") > before + 2;
}

#define EXPECT_IGNORED(change) do {						\
	struct frame f = self->frame;						\
										\
	change;									\
	EXPECT_FALSE(reaches_the_device(self->fd, f, self->frame))		\
		TH_LOG("after %s", #change);					\
} while (0)

TEST_F(steering, frames_for_others_are_ignored)
{
	/* The card itself would filter a unicast address that is not h1's. */
	lab_shell("nsenter --net=/run/netns/h1 ip link set eth0 promisc on");
	EXPECT_IGNORED(f.udp.dest = htons(UDP_PORT + 1));
	EXPECT_IGNORED(f.tagged = true);
	EXPECT_IGNORED(f.ip.daddr ^= htonl(0x80); f.ip6.ip6_dst.s6_addr[15] ^= 0x80);
	EXPECT_IGNORED(f.ip.protocol = IPPROTO_UDPLITE; f.ip6.ip6_nxt = IPPROTO_UDPLITE);
	EXPECT_IGNORED(f.eth.ether_dhost[5] ^= 0x80);
	lab_shell("nsenter --net=/run/netns/h1 ip link set eth0 promisc off");
}

TEST_F(steering, unsound_frames_are_ignored)
{
	EXPECT_IGNORED(f.cut = 1);
	EXPECT_IGNORED(f.udp.len = htons(ntohs(f.udp.len) + 1));
	EXPECT_IGNORED(f.udp.len = f.ip.tot_len = f.ip6.ip6_plen = 0);
	EXPECT_IGNORED(f.ip.version = 5; f.ip6.ip6_vfc = 5 << 4);
	EXPECT_IGNORED(f.ip.saddr = htonl(INADDR_ALLHOSTS_GROUP); f.ip6.ip6_src.s6_addr[0] = 0xff);
	EXPECT_IGNORED(f.ip.saddr = htonl(INADDR_LOOPBACK); f.ip6.ip6_src = in6addr_loopback);
	if (variant->ipv6) {
		EXPECT_IGNORED(inet_pton(AF_INET6, "::ffff:10.0.0.2", &f.ip6.ip6_dst));
	} else {
		EXPECT_IGNORED(f.checksum_error = 1);
		EXPECT_IGNORED(f.ip.frag_off = htons(IP_MF));
		EXPECT_IGNORED(f.ip.ihl = 4);
	}
}
