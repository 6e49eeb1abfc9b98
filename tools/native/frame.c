// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Frames, and the bursts that carry them. As through a veth, the receiver reads the
 * sender's own pieces, so borrowed memory is in use until the burst is freed.
 */
#include <isa-l/crc.h>

#include "../../kernel/nic/frame.h"
#include "native.h"

#define BUFFER_ALIGN	4096
#define LEAST_ROOM	64

struct buffer {
	u8 bytes[MRN_BUFFER_SIZE];
	int references;
};

static struct buffer *buffer_of(const void *byte)
{
	return (struct buffer *)((uintptr_t)byte & -BUFFER_ALIGN);
}

static void *new_buffer(void)
{
	struct buffer *buffer = aligned_alloc(BUFFER_ALIGN, BUFFER_ALIGN);

	native_expect(buffer, "out of memory");
	buffer->references = 1;
	return buffer;
}

void *mrn_host_buffer_alloc(struct mrn_engine *engine)
{
	return native_may_allocate() ? new_buffer() : NULL;
}

void mrn_host_buffer_get(void *buffer)
{
	__atomic_fetch_add(&buffer_of(buffer)->references, 1, __ATOMIC_RELAXED);
}

void mrn_host_buffer_put(void *buffer)
{
	if (!__atomic_sub_fetch(&buffer_of(buffer)->references, 1, __ATOMIC_ACQ_REL))
		free(buffer_of(buffer));
}

bool mrn_host_buffer_is_shared(const void *buffer)
{
	return __atomic_load_n(&buffer_of(buffer)->references, __ATOMIC_ACQUIRE) > 1;
}

void native_cpu_drop_stock(struct native_cpu *cpu)
{
	if (cpu->stock)
		mrn_host_buffer_put(cpu->stock);
	cpu->stock = NULL;
}

static bool add_piece(struct mrn_frame *frame, const u8 *data, u32 len)
{
	frame->failed |= frame->count == MRN_FRAME_PIECES;
	if (frame->failed)
		return false;
	frame->pieces[frame->count++] = (struct mrt_piece){ data, len };
	frame->len += len;
	return true;
}

void mrn_host_frame_lend(struct mrn_frame *frame, const void *data, u32 len)
{
	add_piece(frame, data, len);
}

/* A piece is marked if it holds a reference. */
void mrn_host_frame_share(struct mrn_frame *frame, const void *data, u32 len)
{
	if (!add_piece(frame, data, len))
		return;
	frame->marks |= BIT(frame->count - 1);
	mrn_host_buffer_get((void *)data);
}

/* Appends at least @least and at most *@len contiguous bytes, and says how many. */
static u8 *extend(struct mrn_frame *frame, u32 least, u32 *len)
{
	struct mrt_piece *last = frame->count ? &frame->pieces[frame->count - 1] : NULL;
	struct native_cpu *cpu = native_cpu;
	u8 *at;

	if (!cpu->stock || cpu->stock_used + least > MRN_BUFFER_SIZE) {
		frame->failed |= native_is_short_of_memory && native_is_short_of_memory();
		native_cpu_drop_stock(cpu);
		cpu->stock = new_buffer();
		cpu->stock_used = 0;
	}
	at = cpu->stock + cpu->stock_used;
	*len = min(*len, MRN_BUFFER_SIZE - cpu->stock_used);
	if (last && cpu->stock_used && last->base + last->len == at) {
		last->len += *len;
		frame->len += *len;
	} else {
		mrn_host_frame_share(frame, at, *len);
	}
	cpu->stock_used += *len;
	return frame->failed ? NULL : at;
}

u8 *mrn_host_frame_put(struct mrn_frame *frame, u32 len)
{
	return extend(frame, len, &len);
}

void mrn_host_frame_copy(struct mrn_frame *frame, const void *data, u32 len)
{
	u32 n;

	for (; len; len -= n, data += n) {
		u8 *to;

		n = len;
		to = extend(frame, min_t(u32, len, LEAST_ROOM), &n);
		if (!to)
			return;
		memcpy(to, data, n);
	}
}

void mrn_host_frame_drop(struct mrn_frame *frame)
{
	while (frame->count--)
		if (frame->marks & BIT(frame->count))
			mrn_host_buffer_put((void *)frame->pieces[frame->count].base);
	frame->count = 0;
	frame->len = 0;
	frame->marks = 0;
}

__le32 mrn_host_crc(const void *prefix, u32 prefix_len, struct mrt_payload *at, u32 len)
{
	u32 n, crc = prefix_len ? crc32_gzip_refl(0, prefix, prefix_len) : 0;

	for (; len; len -= n) {
		const u8 *data;

		n = len;
		data = mrt_payload_next(at, &n);
		crc = crc32_gzip_refl(crc, data, n);
	}
	return htole32(crc);
}

void mrn_host_flush(struct mrn_device *dev)
{
	struct native_burst *burst = native_cpu->burst;

	native_cpu->burst = NULL;
	if (burst)
		burst->from->output(burst);
}

static bool extends(const struct native_burst *burst, const struct mrn_frame *frame)
{
	const struct mrn_frame *first = burst->frames;

	return burst->count < NATIVE_BURST && frame->entropy == first->entropy &&
	       frame->plane == first->plane && frame->control == first->control &&
	       frame->len <= first->len && burst->frames[burst->count - 1].len == first->len;
}

static void add_to_burst(struct mrn_device *dev, struct mrn_frame *frame)
{
	struct native_burst *burst = native_cpu->burst;

	if (!burst || !extends(burst, frame)) {
		mrn_host_flush(dev);
		burst = malloc(sizeof(*burst));
		native_expect(burst, "out of memory");
		burst->from = container_of(dev, struct native_device, nic);
		burst->datagram = false;
		burst->count = 0;
		native_cpu->burst = burst;
	}
	burst->frames[burst->count++] = *frame;
}

void mrn_host_send(struct mrn_device *dev, struct mrn_frame *frame)
{
	mrn_frame_seal(frame);
	add_to_burst(dev, frame);
}

/* There is no IP header here, and so no ICRC. */
void mrn_host_send_datagram(struct mrn_device *dev, struct mrn_frame *frame)
{
	mrn_host_flush(dev);
	add_to_burst(dev, frame);
	native_cpu->burst->datagram = true;
	mrn_host_flush(dev);
}

void native_burst_free(struct native_burst *burst)
{
	while (burst->count)
		mrn_host_frame_drop(&burst->frames[--burst->count]);
	free(burst);
}

struct mrn_arrival native_arrival(const struct mrn_frame *frame)
{
	static const u8 ip_header[MRN_IPV6_LEN];

	return (struct mrn_arrival){
		.back = { frame->route.dst, frame->route.src, frame->route.ifindex },
		.ip_header = ip_header,
		.entropy = frame->entropy,
		.vlan_id = MRN_NO_VLAN,
		.plane = frame->plane,
		.encapsulation = frame->framing ? frame->framing - mrn_framings : MRN_UDP,
	};
}

/* Some consecutive frames of a burst arrive as one batch. */
void native_deliver(struct native_device *to, const struct mrn_frame *frames, u32 count,
		    bool datagram, bool ce)
{
	struct mrt_piece pieces[NATIVE_BURST * MRN_FRAME_PIECES];
	struct mrn_arrival arrival = native_arrival(frames);
	struct mrt_payload start = { pieces };
	u32 i, used = 0, len = 0;

	for (i = 0; i < count; i++) {
		memcpy(pieces + used, frames[i].pieces, frames[i].count * sizeof(*pieces));
		used += frames[i].count;
		len += frames[i].len;
	}
	arrival.ce = ce;
	mrn_host_enter();
	if (datagram)
		mrn_receive_datagram(&to->nic, &arrival, start, len - MRT_CRC_LEN);
	else
		mrn_receive(&to->nic, &arrival, start, len, frames->len);
	mrn_host_leave();
}
