// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* However a hub ends, its clients must get -EPIPE: that is what makes them start another. */
#include <kselftest_harness.h>
#include <sys/socket.h>

#include "../../../../providers/user/message.h"

static struct mru_message message;

/* A connection whose other end has closed, perhaps with a request still @unread. */
static int abandoned(bool unread)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) ||
	    (unread && mru_message_send(ends[0], &message, 0)))
		return -1;
	close(ends[1]);
	return ends[0];
}

TEST(sending_to_a_hub_that_has_ended)
{
	EXPECT_EQ(-EPIPE, mru_message_send(abandoned(false), &message, 0));
	EXPECT_EQ(-EPIPE, mru_message_send(abandoned(true), &message, 0));
}

TEST(receiving_from_a_hub_that_has_ended)
{
	EXPECT_EQ(-EPIPE, mru_message_receive(abandoned(false), &message, 0));
	EXPECT_EQ(-EPIPE, mru_message_receive(abandoned(true), &message, 0));
}

TEST_HARNESS_MAIN
