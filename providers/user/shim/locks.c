// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The kernel's locks, on pthreads. */
#include "nic_shim.h"

__thread unsigned int shim_locks_held;

void spin_lock_init(spinlock_t *lock)
{
	*lock = (spinlock_t){ PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP };
}

void spin_lock(spinlock_t *lock)
{
	pthread_mutex_lock(&lock->mutex);
	WRITE_ONCE(lock->owner, &shim_locks_held);
	shim_locks_held++;
}

void spin_unlock(spinlock_t *lock)
{
	shim_locks_held--;
	WRITE_ONCE(lock->owner, NULL);
	pthread_mutex_unlock(&lock->mutex);
}

/* Writers go first, or a stream of packets could keep a memory key from being revoked. */
void rwlock_init(rwlock_t *lock)
{
	*lock = (rwlock_t){ PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP };
}

void read_lock(rwlock_t *lock)
{
	pthread_rwlock_rdlock(&lock->rwlock);
	shim_locks_held++;
}

void read_unlock(rwlock_t *lock)
{
	shim_locks_held--;
	pthread_rwlock_unlock(&lock->rwlock);
}

void write_lock(rwlock_t *lock)
{
	pthread_rwlock_wrlock(&lock->rwlock);
	WRITE_ONCE(lock->owner, &shim_locks_held);
	shim_locks_held++;
}

void write_unlock(rwlock_t *lock)
{
	WRITE_ONCE(lock->owner, NULL);
	read_unlock(lock);
}
