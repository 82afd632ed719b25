/* SPDX-License-Identifier: GPL-2.0-only */
/* A bundle is an ordinary archive, handled by libarchive, which is loaded on first use. */
#ifndef TRACE_BUNDLE_H
#define TRACE_BUNDLE_H

#include <archive.h>
#include <archive_entry.h>

#include "base/dynlib.h"

#define BUNDLE_FOLDER "wakeline-bundle/"
#define BUNDLE_TRACE "wakeline.data"

#define LIBARCHIVE_FUNCTIONS(F)                    \
	F(archive_entry_free)                      \
	F(archive_entry_new)                       \
	F(archive_entry_pathname)                  \
	F(archive_entry_set_mode)                  \
	F(archive_entry_set_mtime)                 \
	F(archive_entry_set_pathname)              \
	F(archive_entry_set_size)                  \
	F(archive_error_string)                    \
	F(archive_errno)                           \
	F(archive_filter_bytes)                    \
	F(archive_format)                          \
	F(archive_read_append_filter)              \
	F(archive_read_data)                       \
	F(archive_read_free)                       \
	F(archive_read_new)                        \
	F(archive_read_next_header)                \
	F(archive_read_open_fd)                    \
	F(archive_read_support_format_raw)         \
	F(archive_read_support_format_tar)         \
	F(archive_read_support_format_zip)         \
	F(archive_write_add_filter_gzip)           \
	F(archive_write_add_filter_xz)             \
	F(archive_write_add_filter_zstd)           \
	F(archive_write_close)                     \
	F(archive_write_data)                      \
	F(archive_write_free)                      \
	F(archive_write_header)                    \
	F(archive_write_new)                       \
	F(archive_write_open_fd)                   \
	F(archive_write_set_bytes_in_last_block)   \
	F(archive_write_set_format_pax_restricted) \
	F(archive_write_set_format_zip)
DYNLIB_DECLARE(libarchive, LIBARCHIVE_FUNCTIONS);

#endif
