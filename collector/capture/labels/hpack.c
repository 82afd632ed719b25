// SPDX-License-Identifier: GPL-2.0-only
/*
 * A header that was sent before is sent again as its place in a table, counted from the newest.
 * So the entries that were missed can be stood in for by blank ones, and the later ones are right:
 *
 *	the client's table	:path /b | :path /a | :authority shop
 *	ours			:path /b | (blank)  | (blank) | (blank) ...
 *
 * A blank entry is the smallest there can be, so ours never drops one that the client still has.
 */
#include "capture/labels/hpack.h"

#include <nghttp2/nghttp2.h>

#include "base/dynlib.h"

/* clang-format off */
#define NGHTTP2_FUNCTIONS(F) \
	F(nghttp2_hd_inflate_new) F(nghttp2_hd_inflate_del) F(nghttp2_hd_inflate_hd2) \
	F(nghttp2_hd_inflate_end_headers) F(nghttp2_hd_inflate_change_table_size) \
	F(nghttp2_hd_inflate_get_max_dynamic_table_size)
/* clang-format on */
DYNLIB_DECLARE(nghttp2, NGHTTP2_FUNCTIONS);
DYNLIB_DEFINE(nghttp2, NGHTTP2_FUNCTIONS, "libnghttp2.so.14", "libnghttp2-14");

#define ENTRY_OVERHEAD 32
#define MAX_TABLE_SIZE 65536
/* What the library allocates for an entry, per byte that it counts; and for a header in transit. */
#define MEMORY_PER_TABLE_BYTE 8
#define MAX_HEADER_MEMORY 262144
#define MAX_METHOD 20
#define MAX_PATH 2048

struct hpack {
	nghttp2_hd_inflater *inflater;
	bool has_failed;
	bool in_block;
	char method[MAX_METHOD + 1];
	struct label path; /* with the traceparent */
};

static char *load_failure;

const char *hpack_failure(void)
{
	return load_failure;
}

static bool is_named(const nghttp2_nv *header, const char *name)
{
	return header->namelen == strlen(name) && !memcmp(header->name, name, header->namelen);
}

static void take_header(struct hpack *hpack, const nghttp2_nv *header)
{
	const char *value = (const char *)header->value;
	size_t size = header->valuelen;

	if (is_named(header, ":method") && size <= MAX_METHOD) {
		/* The library ends each value with a NUL. */
		if (strspn(value, G_CSET_A_2_Z "-") == size)
			g_strlcpy(hpack->method, value, sizeof(hpack->method));
	} else if (is_named(header, ":path") && !hpack->path.length && size &&
		   (*value == '/' || (*value == '*' && size == 1))) {
		label_add_path(&hpack->path, value, MIN(size, MAX_PATH));
	} else if (is_named(header, "traceparent")) {
		label_set_traceparent(&hpack->path, value, size);
	}
}

static bool inflate_headers(struct hpack *hpack, const u8 *bytes, size_t size, bool is_last)
{
	int flags = NGHTTP2_HD_INFLATE_EMIT;

	while (!hpack->has_failed && flags & NGHTTP2_HD_INFLATE_EMIT) {
		nghttp2_nv header;
		ssize_t taken = nghttp2.nghttp2_hd_inflate_hd2(hpack->inflater, &header, &flags,
							       bytes, size, is_last);

		hpack->has_failed = taken < 0;
		if (taken < 0)
			break;
		bytes += taken;
		size -= taken;
		if (flags & NGHTTP2_HD_INFLATE_EMIT)
			take_header(hpack, &header);
	}
	hpack->in_block = !is_last;
	if (is_last && !hpack->has_failed)
		nghttp2.nghttp2_hd_inflate_end_headers(hpack->inflater);
	return !hpack->has_failed;
}

bool hpack_add(struct hpack *hpack, const u8 *bytes, size_t size)
{
	return inflate_headers(hpack, bytes, size, false);
}

bool hpack_end_block(struct hpack *hpack, struct label *label)
{
	inflate_headers(hpack, (const u8 *)"", 0, true);
	label_clear(label);
	label_add(label, hpack->method);
	if (label->length && hpack->path.length)
		label_add(label, " ");
	else if (label->length && strcmp(hpack->method, "CONNECT") != 0)
		label_add(label, " (unknown path)");
	label_add(label, hpack->path.text);
	g_strlcpy(label->traceparent, hpack->path.traceparent, sizeof(label->traceparent));
	hpack->method[0] = '\0';
	label_clear(&hpack->path);
	return !hpack->has_failed;
}

struct hpack *hpack_create(void)
{
	/* A literal that is added to the table, with an empty name and value. */
	static const u8 blank[] = { 0x40, 0, 0 };
	struct hpack *hpack;
	int err;

	if (load_failure)
		return NULL;
	err = nghttp2_load();
	if (err) {
		load_failure = g_strdup(failure(err));
		return NULL;
	}
	hpack = g_new0(struct hpack, 1);
	if (nghttp2.nghttp2_hd_inflate_new(&hpack->inflater)) {
		g_free(hpack);
		return NULL;
	}
	nghttp2.nghttp2_hd_inflate_change_table_size(hpack->inflater, MAX_TABLE_SIZE);
	for (int i = 0; i < NGHTTP2_DEFAULT_HEADER_TABLE_SIZE / ENTRY_OVERHEAD; i++)
		hpack_add(hpack, blank, sizeof(blank));
	inflate_headers(hpack, blank, 0, true);
	return hpack;
}

void hpack_destroy(struct hpack *hpack)
{
	nghttp2.nghttp2_hd_inflate_del(hpack->inflater);
	g_free(hpack);
}

size_t hpack_memory(const struct hpack *hpack)
{
	size_t table = nghttp2.nghttp2_hd_inflate_get_max_dynamic_table_size(hpack->inflater);

	return sizeof(*hpack) + table * MEMORY_PER_TABLE_BYTE +
	       (hpack->in_block ? MAX_HEADER_MEMORY : 0);
}
