// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The NIC's way to the network: a claimed plane's driver first, and else the back end. */
#include "../nic/engine.h"
#include "../nic/frame.h"
#include "device.h"

/* The claimed plane that has frames of this CPU's to flush. */
static DEFINE_PER_CPU(struct mrv_plane *, unflushed);

static void flush_direct(void)
{
	struct mrv_plane *plane = __this_cpu_read(unflushed);

	if (!plane)
		return;
	__this_cpu_write(unflushed, NULL);
	rcu_dereference(plane->direct)->flush(plane);
}

void mrn_host_send(struct mrn_device *nic, struct mrn_frame *frame)
{
	struct mrv_plane *plane = &mrv_device_of(nic)->planes[frame->plane];
	const struct mrv_direct *direct = rcu_dereference(plane->direct);

	mrn_frame_seal(frame);
	if (direct && rcu_access_pointer(plane->netdev)) {
		if (__this_cpu_read(unflushed) != plane)
			flush_direct();
		__this_cpu_write(unflushed, plane);
		if (direct->send(plane, frame))
			return;
	}
	plane->dev->backend->send(plane, frame);
}

void mrn_host_send_datagram(struct mrn_device *nic, struct mrn_frame *frame)
{
	struct mrv_device *dev = mrv_device_of(nic);

	dev->backend->send_datagram(&dev->planes[frame->plane], frame);
}

void mrn_host_flush(struct mrn_device *nic)
{
	flush_direct();
	mrv_device_of(nic)->backend->flush();
}

bool mrn_host_has_room(struct mrn_engine *engine, u8 plane)
{
	struct mrv_device *dev = mrv_device_of(engine->dev);

	return dev->backend->has_room(&dev->planes[plane], engine);
}

/*
 * Only a device in a process limits the total load on a peer, which there has one socket buffer
 * for all connections. The kernel's receivers queue nothing.
 */
void mrn_host_note_load(struct mrn_conn *conn)
{
}

/*
 * Returns the longest frame that any plane can carry by @route. To a connection, a plane with a
 * smaller MTU looks like one that has failed.
 */
int mrn_host_route_room(struct mrn_device *nic, const struct mrn_route *route, u8 tos)
{
	struct mrv_device *dev = mrv_device_of(nic);
	unsigned long planes = READ_ONCE(dev->routed) ? READ_ONCE(nic->transport.present_ports) : 0;
	int room = INT_MIN;
	unsigned int i;

	planes = planes ?: 1;
	for_each_set_bit(i, &planes, MRT_MAX_PORTS)
		room = max(room, dev->backend->route_room(&dev->planes[i], route, tos));
	return room;
}

struct mrn_host_group *mrn_host_join(struct mrn_device *nic, const struct in6_addr *group)
{
	struct mrv_device *dev = mrv_device_of(nic);

	return dev->backend->add_address(dev, group, dev->netdev);
}

void mrn_host_part(struct mrn_device *nic, struct mrn_host_group *membership)
{
	mrv_device_of(nic)->backend->del_address(membership);
}

void mrv_plane_receive(struct mrv_plane *plane, struct mrn_arrival *arrival,
		       struct mrt_payload packets, u32 len, u32 size)
{
	arrival->plane = plane->index;
	mrn_receive(&plane->dev->nic, arrival, packets, len, size);
}
EXPORT_SYMBOL_GPL(mrv_plane_receive);
