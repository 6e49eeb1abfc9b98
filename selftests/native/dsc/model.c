// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The model is strict: a small driver here gets a frame through, and then makes each mistake. */

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../../tools/dsc-model/model.h"

#define REGS		0x80000000U
#define DOORBELLS	0x90000000U
#define MEMORY_SIZE	(1 << 20)
#define WINDOW(field)	(REGS + offsetof(union ionic_dev_regs, devcmd.field))
#define ORDER		4

/* Pages of the guest's memory. */
enum { INFO = 1, ADMIN_RING, ADMIN_COMPS, TX_RING, TX_COMPS, TX_LISTS, BUFFER };

static struct function card, *fn = &card;
static struct ionic_q_init_comp admin, tx;
static u32 doorbell_page, admin_head;

static void *page(int number)
{
	return dma(fn, number * PAGE, PAGE);
}

static union ionic_dev_cmd_comp window(union ionic_dev_cmd cmd)
{
	for (int i = 0; i < ARRAY_SIZE(cmd.words); i++)
		bar_write(fn, WINDOW(cmd) + 4 * i, 4, cmd.words[i]);
	bar_write(fn, WINDOW(done), 4, 0);
	bar_write(fn, WINDOW(doorbell), 4, 1);
	return fn->regs.devcmd.comp;
}

static void ring_at(u32 page_number, u32 type, u64 id, u32 head)
{
	bar_write(fn, DOORBELLS + page_number * PAGE + type * 8, 8, IONIC_DBELL_QID(id) | head);
}

static void ring(const struct ionic_q_init_comp *q, u32 head)
{
	ring_at(doorbell_page, q->hw_type, q->hw_index, head);
}

static union ionic_adminq_comp post(union ionic_adminq_cmd cmd)
{
	((union ionic_adminq_cmd *)page(ADMIN_RING))[admin_head++] = cmd;
	ring(&admin, admin_head);
	function_run(fn);
	return ((union ionic_adminq_comp *)page(ADMIN_COMPS))[admin_head - 1];
}

#define SEND(member, op, ...) \
	window((union ionic_dev_cmd){ .member = { .opcode = IONIC_CMD_##op, __VA_ARGS__ } })
#define POST(member, op, ...) \
	post((union ionic_adminq_cmd){ .member = { .opcode = IONIC_CMD_##op, __VA_ARGS__ } })
#define TX_QUEUE(...) POST(q_init, Q_INIT, .type = IONIC_QTYPE_TXQ, __VA_ARGS__)

static void bring_up(void)
{
	int fd = memfd_create("guest", 0);

	if (fd < 0 || ftruncate(fd, MEMORY_SIZE))
		die("no memory: %m");
	memory_add(0, MEMORY_SIZE, fd, 0);
	function_init(fn, 0);
	fn->set.odd_ids = 1;
	config_write(fn, PCI_BASE_ADDRESS_0, 4, REGS);
	config_write(fn, PCI_BASE_ADDRESS_2, 4, DOORBELLS);
	config_write(fn, PCI_COMMAND, 2, PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER);

	bar_write(fn, WINDOW(data), 4, IONIC_OS_TYPE_LINUX);
	SEND(identify, IDENTIFY, .ver = 1);
	SEND(lif_identify, LIF_IDENTIFY, .ver = 1);
	SEND(init, INIT);
	doorbell_page = PAGES_PER_LIF *
			SEND(lif_init, LIF_INIT, .info_pa = INFO * PAGE).lif_init.hw_index;
	admin = SEND(q_init, Q_INIT, .flags = IONIC_QINIT_F_ENA, .ring_size = ORDER,
		     .ring_base = ADMIN_RING * PAGE, .cq_ring_base = ADMIN_COMPS * PAGE).q_init;
	POST(lif_setattr, LIF_SETATTR, .attr = IONIC_LIF_ATTR_FEATURES,
	     .features = IONIC_ETH_HW_TX_SG | IONIC_ETH_HW_TX_CSUM);
	tx = TX_QUEUE(.flags = IONIC_QINIT_F_ENA | IONIC_QINIT_F_SG, .ring_size = ORDER,
		      .ring_base = TX_RING * PAGE, .cq_ring_base = TX_COMPS * PAGE,
		      .sg_ring_base = TX_LISTS * PAGE).q_init;
}

static void transmit(u8 opcode, u8 elems, u64 address, u16 len, u16 csum_start)
{
	*(struct ionic_txq_desc *)page(TX_RING) = (struct ionic_txq_desc){
		.cmd = encode_txq_desc_cmd(opcode, 0, elems, address),
		.len = len,
		.csum_start = csum_start,
	};
	ring(&tx, 1);
	function_run(fn);
}

static void send_a_frame(void)
{
	transmit(IONIC_TXQ_DESC_OPCODE_CSUM_NONE, 0, BUFFER * PAGE, ETH_ZLEN, 0);
	if (((struct ionic_txq_comp *)page(TX_COMPS))->color != IONIC_COMP_COLOR_MASK)
		die("no completion");
}

/* The first example in Microsoft's "Verifying the RSS Hash Calculation". */
static void hash_the_example(void)
{
	static const u8 key[IONIC_RSS_HASH_KEY_SIZE] = {
		0x6d, 0x5a, 0x56, 0xda, 0x25, 0x5b, 0x0e, 0xc2,
		0x41, 0x67, 0x25, 0x3d, 0x43, 0xa3, 0x8f, 0xb0,
	};
	static const struct packet packet = {
		.type = IONIC_PKT_TYPE_IPV4_TCP,
		.tuple = { 66, 9, 149, 187, 161, 142, 100, 80, 0x0a, 0xea, 0x06, 0xe6 },
		.address_len = 8,
	};

	if (packet_hash(&packet, IONIC_RSS_TYPE_IPV4_TCP, key) != 0x51ccc178 ||
	    packet_hash(&packet, IONIC_RSS_TYPE_IPV4, key) != 0x323e8fc2)
		die("wrong hash");
}

static int tests, failures, complaints[2];

/* Returns true in a child, which has a working card. */
static bool begin(void)
{
	fflush(stdout);
	if (pipe(complaints))
		die("pipe: %m");
	if (fork())
		return false;
	dup2(complaints[1], STDERR_FILENO);
	bring_up();
	return true;
}

/* The child must have died of @complaint, or lived if that is NULL. */
static void judge(const char *name, const char *complaint)
{
	char text[512] = "";
	bool passed;
	int status;

	close(complaints[1]);
	passed = wait(&status) > 0 && read(complaints[0], text, sizeof(text) - 1) >= 0 &&
		 (complaint ? status && strstr(text, complaint) : !status);
	close(complaints[0]);
	if (!passed)
		printf("# the model said: %s\n", text);
	failures += !passed;
	printf("%sok %d %s\n", passed ? "" : "not ", ++tests, name);
}

#define CASE(name, complaint, ...) do {	\
	if (begin()) {			\
		__VA_ARGS__;		\
		_exit(0);		\
	}				\
	judge(name, complaint);		\
} while (0)

static void register_mistakes(void)
{
	CASE("a read of no register", "no register", bar_read(fn, REGS + 0x5000, 4));
	CASE("a write to the firmware's status", "not writable", bar_write(fn, REGS + 7, 1, 0));
	CASE("a read of a doorbell", "doorbell BAR", bar_read(fn, DOORBELLS, 4));
	CASE("half a doorbell", "of 4 bytes", bar_write(fn, DOORBELLS, 4, 0));
	CASE("unknown credit flags", "in the credits",
	     bar_write(fn, REGS + IONIC_BAR0_INTR_CTRL_OFFSET + 8, 4, 1 << 20));
	CASE("a command over the last answer", "still set", bar_write(fn, WINDOW(doorbell), 4, 1));
}

static void command_mistakes(void)
{
	CASE("an invented command", "opcode 99", window((union ionic_dev_cmd){ .words = { 99 } }));
	CASE("an RDMA command", "opcode 51", POST(cmd, RDMA_CREATE_EQ));
	CASE("an admin command in the window", "for the window", SEND(cmd, RX_MODE_SET));
	CASE("a reserved byte", "is reserved", SEND(init, INIT, .rsvd[61] = 1));
	CASE("a command before IDENTIFY", "before IDENTIFY", SEND(cmd, RESET), SEND(cmd, INIT));
	CASE("an invented attribute", "no attribute", POST(lif_setattr, LIF_SETATTR, .attr = 40));
	CASE("a second LIF_INIT", "second", SEND(lif_init, LIF_INIT, .info_pa = INFO * PAGE));
	CASE("a queue too many", "no queue 8", TX_QUEUE(.index = MAX_QUEUES));
	CASE("Q_INIT of a running queue", "is enabled", TX_QUEUE());
	CASE("a ring of two", "order 1", TX_QUEUE(.index = 1, .ring_size = 1));
	CASE("a ring inside a page", "start a page",
	     TX_QUEUE(.index = 1, .ring_size = ORDER, .ring_base = PAGE + 16));
	CASE("old completions in a new queue", "stale",
	     TX_QUEUE(.index = 1, .ring_size = ORDER, .ring_base = BUFFER * PAGE,
		      .cq_ring_base = ADMIN_COMPS * PAGE));
}

static void queue_mistakes(void)
{
	CASE("a doorbell by logical type", "for no queue",
	     ring_at(doorbell_page, IONIC_QTYPE_TXQ, tx.hw_index, 0));
	CASE("a doorbell by logical index", "for no queue",
	     ring_at(doorbell_page, tx.hw_type, 0, 0));
	CASE("a doorbell on the first page", "for no queue",
	     ring_at(0, tx.hw_type, tx.hw_index, 0));
	CASE("a doorbell beyond the ring", "beyond", ring(&tx, 1 << ORDER));
	CASE("a doorbell that goes back", "takes descriptors back", ring(&tx, 2), ring(&tx, 1));
	CASE("a buffer outside memory", "not memory", transmit(0, 0, MEMORY_SIZE - 1, 60, 0));
	CASE("an empty buffer", "empty", transmit(0, 0, BUFFER * PAGE, 0, 0));
	CASE("too long a frame", "more than", transmit(0, 0, BUFFER * PAGE, MAX_FRAME + 1, 0));
	CASE("too long a list", "9 elements", transmit(0, 9, BUFFER * PAGE, 60, 0));
	CASE("segmentation unasked", "not granted",
	     transmit(IONIC_TXQ_DESC_OPCODE_TSO, 0, BUFFER * PAGE, 60, 0));
	CASE("a checksum past the end", "outside the frame",
	     transmit(IONIC_TXQ_DESC_OPCODE_CSUM_PARTIAL, 0, BUFFER * PAGE, 60, 59));
	CASE("DMA without bus mastering", "bus mastering",
	     config_write(fn, PCI_COMMAND, 2, PCI_COMMAND_MEMORY),
	     SEND(port_init, PORT_INIT, .info_pa = INFO * PAGE));
}

int main(void)
{
	printf("TAP version 13\n");
	CASE("a correct driver sends a frame", NULL, send_a_frame());
	CASE("the RSS hash is Toeplitz", NULL, hash_the_example());
	register_mistakes();
	command_mistakes();
	queue_mistakes();
	printf("1..%d\n", tests);
	return failures > 0;
}
