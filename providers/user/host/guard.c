// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Registered memory is not pinned, so a program can unmap or protect it while a peer uses it.
 * Each access by the NIC is therefore a "visit", which notes its range. A SIGSEGV or SIGBUS in
 * that range jumps out of the visit, and the peer gets an access error.
 *
 * Any other fault goes to the handler that the program had before. One that the program installs
 * later replaces ours, and sees our faults as if they were its own.
 */
#include <setjmp.h>
#include <signal.h>

#include "device.h"

struct visit {
	sigjmp_buf escape;
	uintptr_t start;
	uintptr_t len;
};

static __thread struct visit *under_way;
static struct sigaction former_segv, former_bus;

static void call_former_handler(int signal, siginfo_t *info, void *context)
{
	const struct sigaction *former = signal == SIGSEGV ? &former_segv : &former_bus;
	bool is_fault = info->si_code > 0;

	if (former->sa_handler == SIG_IGN && !is_fault)
		return;
	if (former->sa_handler == SIG_DFL || former->sa_handler == SIG_IGN) {
		/* A fault happens again when we return. */
		sigaction(signal, former, NULL);
		if (!is_fault)
			raise(signal);
		return;
	}
	if (former->sa_flags & SA_RESETHAND)
		sigaction(signal, &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);
	if (former->sa_flags & SA_SIGINFO)
		former->sa_sigaction(signal, info, context);
	else
		former->sa_handler(signal);
}

static void on_fault(int signal, siginfo_t *info, void *context)
{
	struct visit *visit = under_way;

	if (visit && info->si_code > 0 && (uintptr_t)info->si_addr - visit->start < visit->len) {
		/* A runtime that wraps handlers, as TSan does, may have blocked signals for us. */
		pthread_sigmask(SIG_SETMASK, &((ucontext_t *)context)->uc_sigmask, NULL);
		siglongjmp(visit->escape, 1);
	}
	call_former_handler(signal, info, context);
}

static void install_handler(void)
{
	/* Without SA_NODEFER, every visit would have to save the signal mask. */
	const struct sigaction action = {
		.sa_sigaction = on_fault,
		.sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK,
	};

	sigaction(SIGSEGV, &action, &former_segv);
	sigaction(SIGBUS, &action, &former_bus);
}

void mru_guard_install(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, install_handler);
}

/* Unblocks the two signals. Worker threads often block all, and a fault would then be fatal. */
void mru_guard_thread(void)
{
	sigset_t faults;

	sigemptyset(&faults);
	sigaddset(&faults, SIGSEGV);
	sigaddset(&faults, SIGBUS);
	pthread_sigmask(SIG_UNBLOCK, &faults, NULL);
}

bool mrn_host_visit(mrn_visitor visitor, void *context, void *memory, u32 len)
{
	struct visit visit;

	visit.start = (uintptr_t)memory;
	visit.len = len;
	if (sigsetjmp(visit.escape, 0)) {
		under_way = NULL;
		return false;
	}
	under_way = &visit;
	visitor(context, memory, len);
	under_way = NULL;
	return true;
}

/* Guards a call into a driver whose memory can be unmapped meanwhile. False after any fault. */
bool mru_guard_all(void (*function)(void *context), void *context)
{
	struct visit visit;

	visit.start = 0;
	visit.len = UINTPTR_MAX;
	if (sigsetjmp(visit.escape, 0)) {
		under_way = NULL;
		return false;
	}
	under_way = &visit;
	function(context);
	under_way = NULL;
	return true;
}
