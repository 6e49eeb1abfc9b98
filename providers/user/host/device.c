// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The life of a device, and its port. */
#include "device.h"

#define LEAST_PAYLOAD	256
#define MOST_PAYLOAD	4096

/* @dev is zeroed. It still needs an outlet and a port. */
void mru_device_init(struct mru_device *dev, const struct mru_role *role,
		     const struct mru_config *config)
{
	mrn_device_init(&dev->nic, MRU_DEVICE_NAME);
	dev->nic.config = config->settings;
	dev->algorithm = config->algorithm;
	dev->role = role;
	dev->nic.framing = &mrn_framings[config->encapsulation % MRN_NUM_ENCAPSULATIONS];
	dev->udp_port = config->udp_port;
	dev->wire_port = mrn_framing_port(dev->nic.framing, dev->udp_port);
	mru_impair_set(dev, &config->impairment);
	spin_lock_init(&dev->delayed_lock);
	INIT_LIST_HEAD(&dev->delayed);
}

void mru_device_exit(struct mru_device *dev)
{
	mrn_host_enter();
	mru_impair_release(dev, MRT_NEVER);
	mrn_host_leave();
	mrn_device_exit(&dev->nic);
	free(dev->port);
}

/* Publishes a copy of @port under RCU. Only one thread at a time may call this. */
int mru_device_set_port(struct mru_device *dev, const struct mru_port *port)
{
	struct mru_port_copy *old = dev->port, *copy = malloc(sizeof(*copy));
	u16 ready = 0;

	if (!copy)
		return -ENOMEM;
	copy->port = *port;
	/* Pairs with mru_port(). */
	smp_store_release(&dev->port, copy);
	if (old)
		kfree_rcu(old, rcu);

	for (u32 i = 0; i < port->num_planes; i++)
		ready |= port->planes[i].up << i;
	WRITE_ONCE(dev->nic.transport.present_ports, BIT(port->num_planes) - 1);
	WRITE_ONCE(dev->nic.transport.ready_ports, ready);
	WRITE_ONCE(dev->nic.transport.link_gbps, min_t(u32, port->gbps, U16_MAX));
	return 0;
}

/* Returns the GID's index, or -1. @ifindex, unless it is 0, chooses among link-local ones. */
int mru_port_find(const struct mru_port *port, const struct in6_addr *addr, int ifindex)
{
	for (int i = 0; i < MRU_MAX_GIDS; i++) {
		const struct mru_gid *gid = &port->gids[i];

		if (gid->ifindex && ipv6_addr_equal(&gid->addr, addr) &&
		    (!ifindex || gid->ifindex == ifindex || !IN6_IS_ADDR_LINKLOCAL(addr)))
			return i;
	}
	return -1;
}

/* The active MTU of verbs, in bytes. */
u32 mru_port_payload(const struct mru_device *dev, const struct mru_port *port)
{
	u32 payload = MOST_PAYLOAD, overhead = mrn_port_overhead(dev->nic.framing);

	while (payload > LEAST_PAYLOAD && payload + overhead > port->netdev_mtu)
		payload /= 2;
	return payload;
}

bool mru_port_is_up(const struct mru_port *port)
{
	for (u32 i = 0; i < port->num_planes; i++)
		if (port->planes[i].up)
			return true;
	return false;
}

u32 mrn_host_port_mtu(struct mrn_device *nic)
{
	return mru_port_payload(mru_device(nic), mru_port(mru_device(nic)));
}

int mrn_host_route_room(struct mrn_device *nic, const struct mrn_route *route, u8 tos)
{
	struct mru_device *dev = mru_device(nic);

	return dev->role->route_room(dev, route);
}

void mrn_host_psp_work_soon(struct mrn_device *nic)
{
	struct mru_device *dev = mru_device(nic);

	if (!__atomic_exchange_n(&dev->has_psp_work, true, __ATOMIC_SEQ_CST) && dev->role->wake)
		dev->role->wake(dev);
}

/* Does the work that may sleep, which is PSP's setting up of ciphers. */
void mru_device_work(struct mru_device *dev)
{
	if (READ_ONCE(dev->has_psp_work) &&
	    __atomic_exchange_n(&dev->has_psp_work, false, __ATOMIC_SEQ_CST))
		mrn_psp_work(&dev->nic);
}

void mrn_host_echo_answered(struct mrn_device *nic, const struct mrt_pkt *pkt)
{
	const struct mru_role *role = mru_device(nic)->role;

	if (role->echo_answered)
		role->echo_answered(pkt);
}

/* A report reads the state afresh, and there are no tracepoints in a process. */

void mrn_host_health_changed(struct mrn_device *nic)
{
}

void mrn_host_trace_retransmit(const struct mrn_conn *conn, const struct mrt_pkt *pkt)
{
}

void mrn_host_trace_path(const struct mrn_conn *conn, enum mrt_event event,
			 const struct mrt_tx_flow *flow, u8 from)
{
}

void mrn_host_trace_failure(const struct mrn_qp *qp, const char *reason)
{
	if (getenv("METAROCE_DEBUG"))
		fprintf(stderr, MRU_DEVICE_NAME ": QP %u has failed: %s\n", qp->visible_num,
			reason);
}
