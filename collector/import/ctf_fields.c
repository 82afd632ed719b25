// SPDX-License-Identifier: GPL-2.0-only
/* A CTF event's fields by name. */
#include "import/ctf.h"

static bool field_is(const bt_field *field, bt_field_class_type type)
{
	return field && bt_field_class_type_is(bt.bt_field_get_class_type(field), type);
}

static const bt_field *member(const bt_field *field, const char *name)
{
	if (!field_is(field, BT_FIELD_CLASS_TYPE_STRUCTURE))
		return NULL;
	field = bt.bt_field_structure_borrow_member_field_by_name_const(field, name);
	while (field_is(field, BT_FIELD_CLASS_TYPE_VARIANT))
		field = bt.bt_field_variant_borrow_selected_option_field_const(field);
	return field;
}

static const bt_field *find(const bt_field *field, const char *name)
{
	const char *dot;

	while ((dot = strchr(name, '.'))) {
		char part[64];

		g_strlcpy(part, name, MIN(sizeof(part), (size_t)(dot - name) + 1));
		field = member(field, part);
		name = dot + 1;
	}
	return member(field, name);
}

static bool integer_value(const bt_field *field, s64 *value)
{
	if (field_is(field, BT_FIELD_CLASS_TYPE_SIGNED_INTEGER))
		*value = bt.bt_field_integer_signed_get_value(field);
	else if (field_is(field, BT_FIELD_CLASS_TYPE_UNSIGNED_INTEGER))
		*value = (s64)bt.bt_field_integer_unsigned_get_value(field);
	else
		return false;
	return true;
}

bool ctf_number(const bt_field *structure, const char *name, s64 *value)
{
	return integer_value(find(structure, name), value);
}

const char *ctf_string(const bt_field *structure, const char *name)
{
	const bt_field *field = find(structure, name);

	return field_is(field, BT_FIELD_CLASS_TYPE_STRING) ? bt.bt_field_string_get_value(field) :
							     NULL;
}

static struct ctf_tracepoint *ctf_of(const struct tracepoint *tp)
{
	return container_of(tp, struct ctf_tracepoint, tp);
}

static bool get_number(const struct tracepoint *tp, const char *name, s64 *value)
{
	return ctf_number(ctf_of(tp)->payload, name, value);
}

static const char *get_text(const struct tracepoint *tp, const char *name)
{
	struct ctf_tracepoint *ctf = ctf_of(tp);
	const bt_field *field = find(ctf->payload, name);

	if (field_is(field, BT_FIELD_CLASS_TYPE_STRING))
		return bt.bt_field_string_get_value(field);
	if (!field_is(field, BT_FIELD_CLASS_TYPE_REAL))
		return NULL;
	return g_ascii_formatd(ctf->real, sizeof(ctf->real), "%.9g",
			       field_is(field, BT_FIELD_CLASS_TYPE_DOUBLE_PRECISION_REAL) ?
				       bt.bt_field_real_double_precision_get_value(field) :
				       bt.bt_field_real_single_precision_get_value(field));
}

static size_t get_array(const struct tracepoint *tp, const char *name, u64 *values, size_t max)
{
	const bt_field *array = find(ctf_of(tp)->payload, name);
	size_t count = 0;

	if (!field_is(array, BT_FIELD_CLASS_TYPE_ARRAY))
		return 0;
	while (count < MIN(max, bt.bt_field_array_get_length(array)) &&
	       integer_value(bt.bt_field_array_borrow_element_field_by_index_const(array, count),
			     (s64 *)&values[count]))
		count++;
	return count;
}

static const char *get_field_name(const struct tracepoint *tp, size_t index)
{
	const bt_field *payload = ctf_of(tp)->payload;
	const bt_field_class *type = payload ? bt.bt_field_borrow_class_const(payload) : NULL;

	if (!type || index >= bt.bt_field_class_structure_get_member_count(type))
		return NULL;
	return bt.bt_field_class_structure_member_get_name(
		bt.bt_field_class_structure_borrow_member_by_index_const(type, index));
}

const struct tracepoint_ops ctf_field_ops = { get_number, get_text, get_array, get_field_name };
