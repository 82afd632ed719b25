/* SPDX-License-Identifier: GPL-2.0-only */
/* What the parts of the CTF importer share. */
#ifndef IMPORT_CTF_H
#define IMPORT_CTF_H

#include <babeltrace2/babeltrace.h>

#include "base/dynlib.h"
#include "import/source.h"

/* clang-format off */
#define BABELTRACE_FUNCTIONS(F)								\
	F(bt_clock_class_get_frequency) F(bt_clock_class_get_offset)			\
	F(bt_clock_snapshot_get_value)							\
	F(bt_component_sink_borrow_input_port_by_index_const)				\
	F(bt_component_source_borrow_output_port_by_index_const)			\
	F(bt_component_source_get_output_port_count)					\
	F(bt_current_thread_clear_error) F(bt_current_thread_take_error)		\
	F(bt_error_borrow_cause_by_index) F(bt_error_cause_get_message)			\
	F(bt_error_get_cause_count) F(bt_error_release)					\
	F(bt_event_borrow_class_const) F(bt_event_borrow_common_context_field_const)	\
	F(bt_event_borrow_specific_context_field_const)				\
	F(bt_event_borrow_payload_field_const) F(bt_event_class_get_name)		\
	F(bt_field_array_borrow_element_field_by_index_const)				\
	F(bt_field_array_get_length) F(bt_field_borrow_class_const)			\
	F(bt_field_class_structure_borrow_member_by_index_const)			\
	F(bt_field_class_structure_get_member_count)					\
	F(bt_field_class_structure_member_get_name) F(bt_field_get_class_type)		\
	F(bt_field_integer_signed_get_value) F(bt_field_integer_unsigned_get_value)	\
	F(bt_field_real_double_precision_get_value)					\
	F(bt_field_real_single_precision_get_value) F(bt_field_string_get_value)	\
	F(bt_field_structure_borrow_member_field_by_name_const)				\
	F(bt_field_variant_borrow_selected_option_field_const)				\
	F(bt_graph_add_simple_sink_component) F(bt_graph_add_source_component)		\
	F(bt_graph_connect_ports) F(bt_graph_create) F(bt_graph_put_ref)		\
	F(bt_graph_run_once) F(bt_get_maximal_mip_version)								\
	F(bt_message_discarded_events_borrow_beginning_default_clock_snapshot_const)	\
	F(bt_message_discarded_events_get_count)					\
	F(bt_message_discarded_packets_get_count)					\
	F(bt_message_event_borrow_default_clock_snapshot_const)				\
	F(bt_message_event_borrow_event_const) F(bt_message_get_type)			\
	F(bt_message_iterator_next) F(bt_message_packet_beginning_borrow_packet_const)	\
	F(bt_message_put_ref) F(bt_message_stream_beginning_borrow_stream_const)	\
	F(bt_packet_borrow_context_field_const)						\
	F(bt_plugin_borrow_source_component_class_by_name_const) F(bt_plugin_find)	\
	F(bt_stream_borrow_class_const)							\
	F(bt_stream_borrow_trace_const)							\
	F(bt_stream_class_borrow_default_clock_class_const)				\
	F(bt_stream_class_borrow_event_class_by_index_const)				\
	F(bt_stream_class_discarded_events_have_default_clock_snapshots)		\
	F(bt_stream_class_get_event_class_count) F(bt_stream_get_name)			\
	F(bt_trace_borrow_environment_entry_value_by_name_const)			\
	F(bt_value_array_append_string_element) F(bt_value_get_type)			\
	F(bt_value_integer_signed_get) F(bt_value_map_create)				\
	F(bt_value_map_insert_empty_array_entry) F(bt_value_put_ref)			\
	F(bt_value_string_get)
/* clang-format on */
DYNLIB_DECLARE(bt, BABELTRACE_FUNCTIONS);

/* ctf_fields.c */

struct ctf_tracepoint {
	struct tracepoint tp;
	const bt_field *payload; /* may be NULL */
	char real[32]; /* the text of a floating-point field */
};

extern const struct tracepoint_ops ctf_field_ops;

/* structure may be NULL. A name with dots leads through structures and variants. */
bool ctf_number(const bt_field *structure, const char *name, s64 *value);
const char *ctf_string(const bt_field *structure, const char *name);

/* ctf_files.c */

/* The major version of the trace in this directory; 0 if there is none. */
int ctf_version(const char *directory);
/* The directories at or below the path that hold a trace, sorted. */
GPtrArray *ctf_find_traces(const char *path);
/* The id of the boot that a trace was made in, or NULL. The caller frees it. */
char *ctf_boot_id(const char *trace);
/* Whether a trace's index lists packets that this data file no longer holds. */
bool ctf_file_is_short(const char *file);
#define MAX_METADATA (256 << 20)
bool ctf_metadata_is_too_large(const char *trace);
/* The library would wait for the rest of it for ever. */
bool ctf_metadata_is_cut(const char *trace);
/* The library believes an index, and so finds a broken packet only once it gets there. */
bool ctf_has_index(const char *trace);
int ctf_link_without_index(const char *trace, const char *copy);
/* Makes a copy, mostly of links, that keeps the packets that look whole. Notes the damage. */
int ctf_repair(const char *trace, const char *copy, struct importer *importer);

/* ctf_reader.c */

struct ctf_trace;

/* One data stream: a CPU's buffer of one channel. */
struct ctf_reader {
	struct ctf_trace *trace;
	bt_message_iterator *iterator;
	GQueue messages;
	bool ended;
	bool failed;
};

struct ctf_trace {
	bt_graph *graph;
	GPtrArray *readers;
	struct ctf_reader *hungry;
};

int ctf_trace_open(const char *directory, struct ctf_trace **opened);
void ctf_trace_destroy(struct ctf_trace *trace);
/* The message after this link of the queue, or the first; NULL at the end. */
GList *ctf_reader_peek(struct ctf_reader *reader, GList *after);
void ctf_reader_drop(struct ctf_reader *reader);

/* ctf_source.c: input->detail is an array of the directories of one boot's traces. */
int ctf_source_open(const struct import_input *input, struct importer *importer,
		    struct source **source);

#endif
