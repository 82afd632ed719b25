/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Errors. A function that can fail returns a negative int, which callers pass up unchanged.
 * fail() makes one from an errno and a message, and the value itself says which message:
 *
 *	err = fail(-ENOENT, "there is no %s", name);
 *	error_code(err)		-ENOENT
 *	failure(err)		"there is no trace", in any thread
 *	failure(-ENOENT)	"No such file or directory"
 *
 * So an error can never show the text of another, and must go through error_code() before it is
 * compared with an errno. tools/lint.d/errors checks that.
 */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include <errno.h>
#include <stdbool.h>
#include <string.h>

/* The user asked for something that makes no sense: exit status 2. */
#define EUSAGE 4096

/* An error's low bits are the errno; the rest number its message. */
#define ERROR_CODE_BITS 13
/* Only so many messages are kept. An error that is stored for long needs a copy of its text. */
#define ERROR_MESSAGES_KEPT 256

/* The negative errno of an error. Any other result is returned as it is. */
static inline int error_code(int err)
{
	return err < 0 ? -(int)(-(unsigned int)err % (1U << ERROR_CODE_BITS)) : err;
}

static inline bool is_lack_of_descriptors(int err)
{
	return error_code(err) == -EMFILE || error_code(err) == -ENFILE;
}

int error_create(int err, const char *format, ...) __attribute__((format(printf, 2, 3)));

/*
 * err is a negative errno, or an earlier error, whose failure() may be among the arguments.
 * The last line only tells compilers and analysers that the result is negative.
 */
#define fail(err, ...)                                              \
	({                                                          \
		int failed_with = error_create((err), __VA_ARGS__); \
		failed_with < 0 ? failed_with : -EIO;               \
	})

static inline int negative_errno(void)
{
	int err = -errno;

	return err < 0 ? err : -EIO;
}

/* The same for a call that set errno, whose text is appended. */
#define fail_errno(format, ...)                                                      \
	({                                                                           \
		int saved_err = negative_errno();                                    \
		fail(saved_err, format ": %s", ##__VA_ARGS__, strerror(-saved_err)); \
	})

struct error_message {
	char text[4096];
};

struct error_message error_message(int err);

/* The error's message, or else its errno's. The text lives until the end of the statement. */
#define failure(err) (error_message(err).text)

#endif
