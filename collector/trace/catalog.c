// SPDX-License-Identifier: GPL-2.0-only
/* The catalog's definitions: objects, symbols, stacks, names and properties. */
#include <arpa/inet.h>

#include "trace/catalog_private.h"

struct catalog *catalog_create(void)
{
	struct catalog *catalog = g_new0(struct catalog, 1);

	catalog->threads = g_ptr_array_new_with_free_func(g_free);
	catalog->processes = g_ptr_array_new_with_free_func(g_free);
	catalog->objects = g_ptr_array_new_with_free_func(g_free);
	catalog->binaries = g_ptr_array_new_with_free_func(g_free);
	catalog->symbols = g_ptr_array_new_with_free_func(g_free);
	catalog->stacks = g_ptr_array_new_with_free_func(g_free);
	catalog->notes = g_ptr_array_new();
	catalog->strings = g_string_chunk_new(65536);
	catalog->noted = g_hash_table_new(NULL, NULL);
	catalog_add_host(catalog, 0);
	return catalog;
}

struct catalog_host *catalog_add_host(struct catalog *catalog, u16 index)
{
	struct catalog_host *host = g_new0(struct catalog_host, 1);

	host->threads = g_hash_table_new(NULL, NULL);
	host->threads_by_key = g_hash_table_new(NULL, NULL);
	host->processes = g_hash_table_new(NULL, NULL);
	host->variables =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
	host->properties = g_hash_table_new(g_str_hash, g_str_equal);
	catalog->hosts[index] = host;
	catalog->nr_hosts = MAX(catalog->nr_hosts, index + 1U);
	return host;
}

static void host_destroy(struct catalog_host *host)
{
	g_hash_table_unref(host->threads);
	g_hash_table_unref(host->threads_by_key);
	g_hash_table_unref(host->processes);
	g_hash_table_unref(host->variables);
	g_hash_table_unref(host->properties);
	for (int type = 0; type < WL_MAX_TYPES; type++)
		g_clear_pointer(&host->defined[type], g_hash_table_unref);
	g_free(host);
}

void catalog_destroy(struct catalog *catalog)
{
	if (!catalog)
		return;
	for (u32 host = 0; host < catalog->nr_hosts; host++)
		g_clear_pointer(&catalog->hosts[host], host_destroy);
	g_ptr_array_unref(catalog->threads);
	g_ptr_array_unref(catalog->processes);
	g_ptr_array_unref(catalog->objects);
	g_ptr_array_unref(catalog->binaries);
	g_ptr_array_unref(catalog->symbols);
	g_ptr_array_unref(catalog->stacks);
	g_ptr_array_unref(catalog->notes);
	g_hash_table_unref(catalog->noted);
	g_string_chunk_free(catalog->strings);
	g_free(catalog);
}

const char *catalog_intern(struct catalog *catalog, const char *text)
{
	return g_string_chunk_insert_const(catalog->strings, text);
}

const char *catalog_take(struct catalog *catalog, char *text)
{
	const char *interned = catalog_intern(catalog, text);

	g_free(text);
	return interned;
}

static GHashTable *defined(struct catalog *catalog, u16 host, enum wl_event_type type)
{
	GHashTable **table = &catalog_host(catalog, host)->defined[type];

	if (unlikely(!*table))
		*table = g_hash_table_new(NULL, NULL);
	return *table;
}

static struct object *object_create(struct catalog *catalog, u16 host, u64 id)
{
	struct object *object = g_new0(struct object, 1);

	object->index = catalog->objects->len;
	object->host = host;
	object->id = id;
	object->name = "";
	g_ptr_array_add(catalog->objects, object);
	g_hash_table_insert(defined(catalog, host, WL_EV_OBJECT), INT_KEY(id), object);
	return object;
}

struct object *catalog_object(struct catalog *catalog, u16 host, u64 id)
{
	struct object *object;

	if (!id)
		return NULL;
	object = g_hash_table_lookup(defined(catalog, host, WL_EV_OBJECT), INT_KEY(id));
	return object ? object : object_create(catalog, host, id);
}

char *endpoint_text(const u8 address[16], u16 port)
{
	static const u8 mapped_prefix[12] = { [10] = 0xff, [11] = 0xff };
	bool ipv4 = !memcmp(address, mapped_prefix, sizeof(mapped_prefix));
	char text[INET6_ADDRSTRLEN];

	inet_ntop(ipv4 ? AF_INET : AF_INET6, ipv4 ? address + 12 : address, text, sizeof(text));
	return g_strdup_printf(ipv4 ? "%s:%u" : "[%s]:%u", text, port);
}

static char *socket_name(const struct object *object)
{
	const char *protocol = object->kind == WL_OBJECT_TCP ? "tcp" : "udp";
	g_autofree char *local = endpoint_text(object->addresses.source, object->local_port);
	g_autofree char *remote = endpoint_text(object->addresses.destination, object->remote_port);

	return object->remote_port ? g_strdup_printf("%s %s > %s", protocol, local, remote) :
				     g_strdup_printf("%s %s", protocol, local);
}

static void define_object(struct catalog *catalog, const struct event *ev)
{
	struct object *object = catalog_object(catalog, ev->host, ev->object.id);
	u32 inode = (u32)ev->object.id;
	const char *name;

	if (!object)
		return;
	/* A listener with a backlog of 0, or one that has closed, makes a server look like a client. */
	if (ev->object.role == WL_ROLE_SERVER ||
	    (ev->object.role == WL_ROLE_CLIENT && !object->role))
		object->role = ev->object.role;
	if (ev->object.kind == WL_OBJECT_TCP || ev->object.kind == WL_OBJECT_UDP) {
		object->kind = ev->object.kind;
		object->local_port = ev->object.ports >> 16;
		object->remote_port = ev->object.ports;
		if (ev->size >= sizeof(object->addresses))
			memcpy(&object->addresses, ev->data, sizeof(object->addresses));
		object->name = catalog_take(catalog, socket_name(object));
		return;
	}

	name = catalog_take(catalog, event_string(ev, 0));
	/* File systems reuse inode numbers: earlier events keep the earlier name. */
	if (object->kind == WL_OBJECT_FILE && object->name != name)
		object = object_create(catalog, ev->host, ev->object.id);
	object->kind = ev->object.kind <= WL_OBJECT_UNIX_DGRAM ? ev->object.kind : WL_OBJECT_OTHER;
	object->dev = ev->object.dev;
	if (ev->object.peer) {
		object->peer = catalog_object(catalog, ev->host, ev->object.peer);
		if (!object->peer->peer && object->kind == WL_OBJECT_UNIX_STREAM)
			object->peer->peer = object;
	}
	if (object->kind >= WL_OBJECT_UNIX_STREAM)
		name = catalog_take(catalog, *name ? g_strdup_printf("unix %s", name) :
						     g_strdup_printf("unix:%u", inode));
	else if (!*name && object->kind == WL_OBJECT_PIPE)
		name = catalog_take(catalog, g_strdup_printf("pipe:%u", inode));
	object->name = name;
}

static const struct binary *catalog_binary(struct catalog *catalog, u16 host, u64 id)
{
	return g_hash_table_lookup(defined(catalog, host, WL_EV_BINARY), INT_KEY(id));
}

static void define_binary(struct catalog *catalog, const struct event *ev)
{
	GHashTable *table = defined(catalog, ev->host, WL_EV_BINARY);
	struct binary *binary = g_hash_table_lookup(table, INT_KEY(ev->binary.id));

	if (!binary) {
		binary = g_new(struct binary, 1);
		g_ptr_array_add(catalog->binaries, binary);
		g_hash_table_insert(table, INT_KEY(ev->binary.id), binary);
	}
	binary->path = catalog_take(catalog, event_string(ev, 0));
	binary->build_id = catalog_take(catalog, event_string(ev, 1));
}

struct symbol *catalog_symbol(struct catalog *catalog, u16 host, u64 id)
{
	GHashTable *table = defined(catalog, host, WL_EV_SYMBOL);
	struct symbol *symbol = g_hash_table_lookup(table, INT_KEY(id));

	if (likely(symbol) || !id)
		return symbol;
	symbol = g_new0(struct symbol, 1);
	symbol->index = catalog->symbols->len;
	symbol->host = host;
	symbol->id = id;
	symbol->name = "(unknown)";
	symbol->file = "";
	g_ptr_array_add(catalog->symbols, symbol);
	g_hash_table_insert(table, INT_KEY(id), symbol);
	return symbol;
}

static char *address_name(const struct symbol *symbol)
{
	g_autofree char *file = symbol->binary ? g_path_get_basename(symbol->binary->path) : NULL;

	return g_strdup_printf("%s%s0x%" PRIx64, file ? file : "", file ? "+" : "",
			       symbol->address);
}

static void define_symbol(struct catalog *catalog, const struct event *ev)
{
	struct symbol *symbol = catalog_symbol(catalog, ev->host, ev->symbol.id);

	if (!symbol)
		return;
	symbol->name = catalog_take(catalog, event_string(ev, 0));
	symbol->named = *symbol->name;
	symbol->binary = catalog_binary(catalog, ev->host, ev->symbol.binary);
	symbol->address = ev->symbol.address;
	symbol->file = catalog_take(catalog, event_string(ev, 1));
	symbol->line = ev->symbol.line;
	symbol->probe_ns = ev->symbol.probe_ns;
	symbol->kind = ev->symbol.kind < WL_NR_FRAME_KINDS ? ev->symbol.kind : WL_FRAME_NATIVE;
	if ((!symbol->named || !*symbol->file) && catalog->name_symbol)
		catalog->name_symbol(catalog->name_symbol_context, catalog, symbol);
	if (!symbol->named)
		symbol->name = catalog_take(catalog, address_name(symbol));
}

const struct stack *catalog_stack(struct catalog *catalog, u16 host, u64 id)
{
	return g_hash_table_lookup(defined(catalog, host, WL_EV_STACK), INT_KEY(id));
}

/* As a frame, the mark reaches every output that shows stacks. */
static struct symbol *truncation_mark(struct catalog *catalog, u16 host)
{
	struct symbol *mark = catalog_symbol(catalog, host, UINT32_MAX);

	mark->name = "[truncated]";
	return mark;
}

static void define_stack(struct catalog *catalog, const struct event *ev)
{
	struct stack *stack;

	if (catalog_stack(catalog, ev->host, ev->stack.id))
		return;
	stack = g_malloc0(sizeof(*stack) + (ev->size / 8 + 1) * sizeof(void *));
	stack->index = catalog->stacks->len;
	for (size_t i = 0; i < ev->size / 8; i++)
		if (event_word(ev, i))
			stack->frames[stack->depth++] =
				catalog_symbol(catalog, ev->host, event_word(ev, i));
	stack->truncated = ev->stack.truncated;
	if (stack->truncated)
		stack->frames[stack->depth++] = truncation_mark(catalog, ev->host);
	g_ptr_array_add(catalog->stacks, stack);
	g_hash_table_insert(defined(catalog, ev->host, WL_EV_STACK), INT_KEY(ev->stack.id), stack);
}

const char *catalog_variable(struct catalog *catalog, const struct process *process, u64 address)
{
	GHashTable *table = g_hash_table_lookup(catalog->hosts[process->host]->variables, process);

	return table ? g_hash_table_lookup(table, INT_KEY(address)) : NULL;
}

static void define_variable(struct catalog *catalog, const struct event *ev)
{
	GHashTable *by_process = catalog->hosts[ev->host]->variables;
	GHashTable *table = g_hash_table_lookup(by_process, ev->thread->process);

	if (!table) {
		table = g_hash_table_new(NULL, NULL);
		g_hash_table_insert(by_process, ev->thread->process, table);
	}
	g_hash_table_insert(table, INT_KEY(ev->variable.address),
			    (void *)catalog_take(catalog, event_string(ev, 0)));
}

static char *numbered_name(enum wl_event_type kind, u64 id)
{
	switch (kind) {
	case WL_EV_SYSCALL_NAME:
		return g_strdup_printf("syscall_%" PRIu64, id % WL_SYSCALLS_PER_ABI);
	case WL_EV_DEVICE_NAME:
		return g_strdup_printf("%" PRIu64 ":%" PRIu64, id >> 20, id & 0xfffff);
	default:
		return g_strdup_printf("%s%" PRIu64, kind == WL_EV_IRQ_NAME ? "irq" : "if", id);
	}
}

const char *catalog_name(struct catalog *catalog, u16 host, enum wl_event_type kind, u64 id)
{
	const char *name = g_hash_table_lookup(defined(catalog, host, kind), INT_KEY(id));

	return likely(name) ? name : catalog_take(catalog, numbered_name(kind, id));
}

const char *catalog_property(struct catalog *catalog, u16 host, const char *key)
{
	return g_hash_table_lookup(catalog_host(catalog, host)->properties, key);
}

/* Only our own back ends record a packet's sender, and early importers did not flag theirs. */
static bool lacks_inferred_flags(struct catalog *catalog, u16 host)
{
	const char *backend = catalog_property(catalog, host, "backend");

	return backend && strcmp(backend, "bpf") != 0 && strcmp(backend, "module") != 0 &&
	       !catalog_property(catalog, host, PROPERTY_FLAGS_INFERRED);
}

static void define_property(struct catalog *catalog, const struct event *ev)
{
	struct catalog_host *host = catalog->hosts[ev->host];

	g_hash_table_insert(host->properties, (void *)catalog_take(catalog, event_string(ev, 0)),
			    (void *)catalog_take(catalog, event_string(ev, 1)));
	host->wakeup_flags = lacks_inferred_flags(catalog, ev->host) ? EVENT_INFERRED : 0;
}

void catalog_define(struct catalog *catalog, const struct event *ev)
{
	const char *text;

	switch (ev->type) {
	case WL_EV_PROPERTY:
		define_property(catalog, ev);
		break;
	case WL_EV_NOTE:
		text = catalog_take(catalog, event_string(ev, 0));
		if (g_hash_table_add(catalog->noted, (void *)text))
			g_ptr_array_add(catalog->notes, (void *)text);
		break;
	case WL_EV_COMMAND_LINE:
		ev->thread->process->command_line = catalog_take(catalog, event_strings_joined(ev));
		break;
	case WL_EV_EXECUTABLE:
		ev->thread->process->executable = catalog_take(catalog, event_string(ev, 0));
		break;
	case WL_EV_SYSCALL_NAME:
	case WL_EV_IRQ_NAME:
	case WL_EV_DEVICE_NAME:
	case WL_EV_INTERFACE_NAME:
		g_hash_table_insert(defined(catalog, ev->host, ev->type), INT_KEY(ev->field[0]),
				    (void *)catalog_take(catalog, event_string(ev, 0)));
		break;
	case WL_EV_FUNC_TWINS:
		if (ev->func_twins.function)
			catalog_symbol(catalog, ev->host, ev->func_twins.function)->twins =
				catalog_take(catalog, event_string(ev, 0));
		break;
	case WL_EV_FUNC_TRUNCATED:
		if (ev->func_truncated.function)
			catalog_symbol(catalog, ev->host, ev->func_truncated.function)->truncated =
				true;
		break;
	case WL_EV_OBJECT:
		define_object(catalog, ev);
		break;
	case WL_EV_BINARY:
		define_binary(catalog, ev);
		break;
	case WL_EV_SYMBOL:
		define_symbol(catalog, ev);
		break;
	case WL_EV_STACK:
		define_stack(catalog, ev);
		break;
	case WL_EV_VARIABLE:
		define_variable(catalog, ev);
		break;
	default:
		break;
	}
}
