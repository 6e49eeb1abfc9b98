// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "link.h"
#include "topology.h"

/* The two directions of a cable. */
struct cable {
	struct link up;
	struct link down;
};

struct plane {
	struct cable *hosts;
	struct cable *leaves;	/* by leaf and spine */
	struct cable *spines;	/* by pod, spine and core */
};

struct nic *nics;

static struct plane *planes;
static u32 pod_size, num_pods;
static u64 hop_delay, salt;
static struct event fault;

static u32 pod_of(u32 leaf)
{
	return leaf / pod_size;
}

static struct cable *leaf_cable(u32 plane, u32 leaf, u32 spine)
{
	return &planes[plane].leaves[leaf * opt.spines + spine];
}

static struct cable *spine_cable(u32 plane, u32 pod, u32 spine, u32 core)
{
	return &planes[plane].spines[(pod * opt.spines + spine) * pod_size + core];
}

static u32 ecmp(const struct frame *frame, u64 tier, u32 choices)
{
	u64 key = tier << 56 | (u64)frame->src << 36 | (u64)frame->dst << 16 | frame->entropy;

	return (scramble(key ^ salt) >> 32) * choices >> 32;
}

static void at_host(struct link *link, struct frame *frame)
{
	if (chance((double)opt.loss / WHOLE))
		frame_free(frame);
	else
		nic_receive(&nics[link->to], frame);
}

static void at_leaf(struct link *link, struct frame *frame)
{
	if (leaf_of(frame->dst) == link->to)
		link_send(&planes[link->plane].hosts[frame->dst].down, frame);
	else
		link_send(&leaf_cable(link->plane, link->to, ecmp(frame, 0, opt.spines))->up, frame);
}

static void at_spine(struct link *link, struct frame *frame)
{
	u32 pod = link->to / opt.spines, spine = link->to % opt.spines;
	u32 leaf = leaf_of(frame->dst);

	if (pod_of(leaf) == pod)
		link_send(&leaf_cable(link->plane, leaf, spine)->down, frame);
	else
		link_send(&spine_cable(link->plane, pod, spine, ecmp(frame, 1, pod_size))->up, frame);
}

static void at_core(struct link *link, struct frame *frame)
{
	u32 spine = link->to / pod_size, core = link->to % pod_size;

	link_send(&spine_cable(link->plane, pod_of(leaf_of(frame->dst)), spine, core)->down, frame);
}

static u64 from_host(struct nic *nic, struct frame *frame)
{
	u64 length = frame_wire_bytes(frame) * byte_time_at(opt.rate * opt.planes);

	link_send(&planes[frame->plane].hosts[nic->id].up, frame);
	return sim_now + length;
}

static void lay(struct link *link, u32 plane, u64 rate,
		void (*arrive)(struct link *link, struct frame *frame), u32 to)
{
	link->arrive = arrive;
	link->to = to;
	link->plane = plane;
	link->delay = hop_delay;
	link_init(link, rate);
}

static void build_plane(u32 id)
{
	u32 i, leaf_cables = num_leaves() * opt.spines;
	u32 spine_cables = num_pods > 1 ? num_pods * opt.spines * pod_size : 0;
	struct plane *plane = &planes[id];

	plane->hosts = must_alloc(opt.nodes * sizeof(struct cable));
	for (i = 0; i < opt.nodes; i++) {
		lay(&plane->hosts[i].up, id, opt.rate, at_leaf, leaf_of(i));
		lay(&plane->hosts[i].down, id, opt.downlink_rate, at_host, i);
		plane->hosts[i].up.from_host = true;
	}

	plane->leaves = must_alloc(leaf_cables * sizeof(struct cable));
	for (i = 0; i < leaf_cables; i++) {
		u32 leaf = i / opt.spines, spine = i % opt.spines;
		struct cable *cable = &plane->leaves[i];

		lay(&cable->up, id, opt.uplink_rate, at_spine, pod_of(leaf) * opt.spines + spine);
		lay(&cable->down, id, opt.uplink_rate, at_leaf, leaf);
		cable->up.delay += spine * opt.skew / 2;
	}

	plane->spines = must_alloc(spine_cables * sizeof(struct cable));
	for (i = 0; i < spine_cables; i++) {
		lay(&plane->spines[i].up, id, opt.uplink_rate, at_core, i % (opt.spines * pod_size));
		lay(&plane->spines[i].down, id, opt.uplink_rate, at_spine, i / pod_size);
	}
}

static double faulty_rate(void)
{
	return (double)opt.uplink_rate * opt.spine_speed / WHOLE;
}

static void set_ready_ports(struct nic *nic, u16 ports)
{
	nic->dev.ready_ports = ports;
	nic->dev.link_gbps = opt.rate * hweight64(ports) / 1000000000;
}

static void cut_plane(void)
{
	u32 host;

	for (host = 0; host < opt.nodes; host++) {
		link_set_rate(&planes[0].hosts[host].up, 0);
		link_set_rate(&planes[0].hosts[host].down, 0);
		if (opt.cut == CUT_DOWN)
			set_ready_ports(&nics[host], nics[host].dev.ready_ports & ~1);
	}
}

/* Every path has the sender's cable up, and the receiver's on the way back. */
static void lengthen_paths(void)
{
	u32 plane, host;

	for (plane = 0; plane < opt.planes; plane++)
		for (host = 0; host < opt.nodes; host++)
			planes[plane].hosts[host].up.delay += (opt.new_rtt - opt.rtt) / 2;
}

/* With pods, it strikes the first spine of each. */
static void on_fault(struct event *event)
{
	u32 leaf;

	if (opt.cut)
		cut_plane();
	if (opt.new_rtt != UNSET)
		lengthen_paths();
	for (leaf = 0; leaf < num_leaves(); leaf++) {
		link_set_rate(&leaf_cable(0, leaf, 0)->up, faulty_rate());
		link_set_rate(&leaf_cable(0, leaf, 0)->down, faulty_rate());
	}
}

static u32 hops(u32 src, u32 dst)
{
	if (leaf_of(src) == leaf_of(dst))
		return 2;
	return pod_of(leaf_of(src)) == pod_of(leaf_of(dst)) ? 4 : 6;
}

void topology_build(const struct mrt_ops *ops)
{
	u32 i;

	pod_size = opt.pod_size == UNSET ? num_leaves() : opt.pod_size;
	num_pods = pod_of(num_leaves() - 1) + 1;
	hop_delay = opt.rtt / 2 / hops(0, opt.nodes - 1);
	salt = random_u64();

	planes = must_alloc(opt.planes * sizeof(*planes));
	for (i = 0; i < opt.planes; i++)
		build_plane(i);

	nics = must_alloc(opt.nodes * sizeof(*nics));
	for (i = 0; i < opt.nodes; i++) {
		nic_init(&nics[i], i);
		nics[i].dev.ops = ops;
		nics[i].dev.seed = scramble(salt + i);
		nics[i].dev.present_ports = BIT(opt.planes) - 1;
		set_ready_ports(&nics[i], nics[i].dev.present_ports);
		nics[i].output = from_host;
	}

	fault.fire = on_fault;
	if (opt.cut || opt.spine_speed < WHOLE || opt.new_rtt != UNSET)
		event_at(&fault, opt.fault_at);
}

u64 topology_rtt(u32 src, u32 dst, u32 bytes)
{
	double per_byte = byte_time_at(opt.rate) + byte_time_at(opt.downlink_rate) +
			  (hops(src, dst) - 2) * byte_time_at(opt.uplink_rate);

	return 2 * hop_delay * hops(src, dst) +
	       (bytes + MRT_ACK_LEN + FRAME_OVERHEAD) * per_byte;
}

static u32 working_planes(void)
{
	return opt.planes - !!opt.cut;
}

double topology_host_capacity(void)
{
	return (double)min(opt.rate, opt.downlink_rate) * working_planes();
}

double topology_leaf_capacity(void)
{
	return (opt.spines * working_planes() - 1.0) * opt.uplink_rate + faulty_rate();
}
