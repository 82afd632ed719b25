// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/inlines.h"

#include <dwarf.h>

#include "symbols/golang.h"
#include "symbols/image_private.h"

static bool enter_scope(Dwarf_Die *scope, u64 address)
{
	if (dwarf_child(scope, scope))
		return false;
	while (dwarf_haspc(scope, address) <= 0)
		if (dwarf_siblingof(scope, scope))
			return false;
	return true;
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) ? 0 : number;
}

static void add_call(GArray *calls, Dwarf_Die *unit, Dwarf_Die *die)
{
	struct inlined_call call = { .file = "", .line = number_of(die, DW_AT_call_line) };
	Dwarf_Attribute attribute;
	const char *mangled =
		dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));
	const char *plain = dwarf_diename(die);
	Dwarf_Files *files;

	if (!mangled && !plain)
		return;
	/* In C a linkage name is an assembler label, like glibc's __GI_ ones. */
	if (!plain ||
	    (mangled && (g_str_has_prefix(mangled, "_Z") || g_str_has_prefix(mangled, "_R"))))
		call.callee = readable_name(mangled);
	else
		call.callee = g_strdup(plain);
	if (!dwarf_getsrcfiles(unit, &files, NULL))
		call.file = dwarf_filesrc(files, number_of(die, DW_AT_call_file), NULL, NULL) ?: "";
	g_array_append_val(calls, call);
}

static void call_release(void *call)
{
	g_free(((struct inlined_call *)call)->callee);
}

GArray *inlines_at(struct image *image, u64 address)
{
	GArray *calls = g_array_new(FALSE, FALSE, sizeof(struct inlined_call));
	Dwarf_Die *unit, scope;

	g_array_set_clear_func(calls, call_release);
	if (go_inlines_at(image, address, calls))
		return calls;
	unit = image_unit_at(image, address);
	if (!unit || !image_function_at(image, unit, address, &scope))
		return calls;
	for (int nesting = 0; nesting < MAX_NESTING && enter_scope(&scope, address); nesting++)
		if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
			add_call(calls, unit, &scope);
	return calls;
}
