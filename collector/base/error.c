// SPDX-License-Identifier: GPL-2.0-only
/* The latest messages, in a ring. Nothing here allocates, so it works when memory has run out. */
#include "base/error.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>

#include "base/base.h"

#define LAST_SERIAL (INT_MAX >> ERROR_CODE_BITS)

static pthread_mutex_t ring_lock = PTHREAD_MUTEX_INITIALIZER;
static int latest_serial; /* from 1, since a bare errno has 0 */
static struct kept_message {
	int err;
	struct error_message message;
} ring[ERROR_MESSAGES_KEPT];

static void lock_ring(void)
{
	pthread_mutex_lock(&ring_lock);
}

static void unlock_ring(void)
{
	pthread_mutex_unlock(&ring_lock);
}

/* A child must not inherit the lock from a thread that it does not have. */
__attribute__((constructor)) static void guard_forks(void)
{
	pthread_atfork(lock_ring, unlock_ring, unlock_ring);
}

static struct kept_message *slot_of(int err)
{
	return &ring[(-(unsigned int)err >> ERROR_CODE_BITS) % ERROR_MESSAGES_KEPT];
}

int error_create(int err, const char *format, ...)
{
	int code = error_code(err) < 0 ? error_code(err) : -EIO;
	struct kept_message *kept;
	va_list args;

	lock_ring();
	latest_serial = latest_serial % LAST_SERIAL + 1;
	err = code - (latest_serial << ERROR_CODE_BITS);
	kept = slot_of(err);
	kept->err = err;
	va_start(args, format);
	vsnprintf(kept->message.text, sizeof(kept->message.text), format, args);
	va_end(args);
	unlock_ring();
	return err;
}

struct error_message error_message(int err)
{
	const struct kept_message *kept = slot_of(err);
	int code = error_code(err);
	struct error_message message;

	lock_ring();
	if (err < 0 && kept->err == err)
		g_strlcpy(message.text, kept->message.text, sizeof(message.text));
	else
		g_strlcpy(message.text, code == -EUSAGE ? "invalid usage" : strerror(-code),
			  sizeof(message.text));
	unlock_ring();
	return message;
}
