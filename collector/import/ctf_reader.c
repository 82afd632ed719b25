// SPDX-License-Identifier: GPL-2.0-only
/*
 * One trace directory through libbabeltrace2. Each data stream has a sink of its
 * own, instead of the library's muxer, so that damage in one ends only that one.
 */
#include "import/ctf.h"

DYNLIB_DEFINE(bt, BABELTRACE_FUNCTIONS, "libbabeltrace2.so.0", "libbabeltrace2-0");

static int library_failure(const char *directory)
{
	const bt_error *error = bt.bt_current_thread_take_error();
	const char *cause = "no reason given";
	int err;

	if (error && bt.bt_error_get_cause_count(error))
		cause = bt.bt_error_cause_get_message(bt.bt_error_borrow_cause_by_index(error, 0));
	err = fail(-EBADMSG, "%s: libbabeltrace2 cannot read it: %s", directory, cause);
	if (error)
		bt.bt_error_release(error);
	return err;
}

static bt_graph_simple_sink_component_initialize_func_status keep_iterator(
	bt_message_iterator *iterator, void *data)
{
	struct ctf_reader *reader = data;

	reader->iterator = iterator;
	return BT_GRAPH_SIMPLE_SINK_COMPONENT_INITIALIZE_FUNC_STATUS_OK;
}

/* The graph runs its sinks in turn. Whichever's turn it is serves the reader that is waiting. */
static bt_graph_simple_sink_component_consume_func_status consume(bt_message_iterator *unused,
								  void *data)
{
	struct ctf_reader *reader = ((struct ctf_reader *)data)->trace->hungry;
	bt_message_array_const messages;
	uint64_t count;

	switch (bt.bt_message_iterator_next(reader->iterator, &messages, &count)) {
	case BT_MESSAGE_ITERATOR_NEXT_STATUS_OK:
		for (uint64_t i = 0; i < count; i++)
			g_queue_push_tail(&reader->messages, (void *)messages[i]);
		break;
	case BT_MESSAGE_ITERATOR_NEXT_STATUS_END:
		reader->ended = true;
		break;
	default:
		reader->ended = reader->failed = true;
	}
	bt.bt_current_thread_clear_error();
	return BT_GRAPH_SIMPLE_SINK_COMPONENT_CONSUME_FUNC_STATUS_OK;
}

GList *ctf_reader_peek(struct ctf_reader *reader, GList *after)
{
	while (!(after ? after->next : reader->messages.head) && !reader->ended) {
		reader->trace->hungry = reader;
		if (bt.bt_graph_run_once(reader->trace->graph) != BT_GRAPH_RUN_ONCE_STATUS_OK) {
			bt.bt_current_thread_clear_error();
			reader->ended = reader->failed = true;
		}
	}
	return after ? after->next : reader->messages.head;
}

void ctf_reader_drop(struct ctf_reader *reader)
{
	bt.bt_message_put_ref(g_queue_pop_head(&reader->messages));
}

static void reader_free(void *data)
{
	struct ctf_reader *reader = data;

	while (reader->messages.length)
		ctf_reader_drop(reader);
	g_free(reader);
}

void ctf_trace_destroy(struct ctf_trace *trace)
{
	g_ptr_array_unref(trace->readers);
	bt.bt_graph_put_ref(trace->graph);
	g_free(trace);
}

static bool add_reader(struct ctf_trace *trace, const bt_component_source *source, u64 port)
{
	struct ctf_reader *reader = g_new0(struct ctf_reader, 1);
	const bt_component_sink *sink;
	char name[32];

	reader->trace = trace;
	g_ptr_array_add(trace->readers, reader);
	g_snprintf(name, sizeof(name), "sink-%" PRIu64, port);
	return !bt.bt_graph_add_simple_sink_component(trace->graph, name, keep_iterator, consume,
						      NULL, reader, &sink) &&
	       !bt.bt_graph_connect_ports(
		       trace->graph,
		       bt.bt_component_source_borrow_output_port_by_index_const(source, port),
		       bt.bt_component_sink_borrow_input_port_by_index_const(sink, 0), NULL);
}

static bool build_graph(struct ctf_trace *trace, const bt_plugin *plugin, const char *directory)
{
	bt_value *parameters = bt.bt_value_map_create(), *inputs;
	const bt_component_source *source;
	bool built;

	built = !bt.bt_value_map_insert_empty_array_entry(parameters, "inputs", &inputs) &&
		!bt.bt_value_array_append_string_element(inputs, directory) &&
		!bt.bt_graph_add_source_component(
			trace->graph,
			bt.bt_plugin_borrow_source_component_class_by_name_const(plugin, "fs"),
			"source", parameters, BT_LOGGING_LEVEL_NONE, &source);
	bt.bt_value_put_ref(parameters);
	for (u64 port = 0; built && port < bt.bt_component_source_get_output_port_count(source);
	     port++)
		built = add_reader(trace, source, port);
	return built;
}

int ctf_trace_open(const char *directory, struct ctf_trace **opened)
{
	static const bt_plugin *plugin;
	/* CTF 2 needs the second version of the library's message protocol. */
	u64 protocol = ctf_version(directory) == 2;
	struct ctf_trace *trace;

	if (protocol > bt.bt_get_maximal_mip_version())
		return fail(
			-EPROTONOSUPPORT,
			"%s is in CTF 2, which takes libbabeltrace2 2.1 or later, as in Debian 13; "
			"install that, or record with 'lttng create --trace-format=ctf-1.8'",
			directory);
	if (!plugin && bt.bt_plugin_find("ctf", BT_TRUE, BT_FALSE, BT_TRUE, BT_TRUE, BT_FALSE,
					 &plugin) != BT_PLUGIN_FIND_STATUS_OK)
		return fail(-ELIBACC, "libbabeltrace2's ctf plugin is missing; %s",
			    "install it with 'apt-get install libbabeltrace2-0'");
	trace = g_new0(struct ctf_trace, 1);
	trace->graph = bt.bt_graph_create(protocol);
	trace->readers = g_ptr_array_new_with_free_func(reader_free);
	if (!build_graph(trace, plugin, directory)) {
		int err = library_failure(directory);

		ctf_trace_destroy(trace);
		return err;
	}
	*opened = trace;
	return 0;
}
