// SPDX-License-Identifier: GPL-2.0-only
/* A function's integer parameters and result, from DWARF. */
#include <dwarf.h>

#include "symbols/image_private.h"

/* False if it is neither absent nor a scalar that fits a register. */
static bool read_type(Dwarf_Die *owner, struct integer_type *integer)
{
	Dwarf_Word encoding = DW_ATE_signed;
	Dwarf_Attribute attribute;
	Dwarf_Die type;

	*integer = (struct integer_type){};
	if (!dwarf_formref_die(dwarf_attr_integrate(owner, DW_AT_type, &attribute), &type))
		return true;
	if (dwarf_peel_type(&type, &type))
		return false;
	switch (dwarf_tag(&type)) {
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		integer->size = sizeof(u64);
		return true;
	case DW_TAG_base_type:
	case DW_TAG_enumeration_type:
		dwarf_formudata(dwarf_attr(&type, DW_AT_encoding, &attribute), &encoding);
		if (encoding == DW_ATE_float)
			return true;
		integer->size = dwarf_bytesize(&type);
		integer->is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
		return integer->size && integer->size <= sizeof(u64);
	default:
		return false;
	}
}

bool image_signature(struct image *image, u64 address, struct signature *signature)
{
	Dwarf_Die *unit = image_unit_at(image, address), function, child;
	struct integer_type type;

	*signature = (struct signature){};
	/* Go lists a function's results among its parameters; assembly has no types at all. */
	if (!unit || image->is_go || !image_function_at(image, unit, address, &function) ||
	    dwarf_srclang(image_whole_unit(image, unit)) == DW_LANG_Mips_Assembler ||
	    !read_type(&function, &signature->result))
		return false;
	for (int end = dwarf_child(&function, &child); !end;
	     end = dwarf_siblingof(&child, &child)) {
		if (dwarf_tag(&child) == DW_TAG_unspecified_parameters)
			return false;
		if (dwarf_tag(&child) != DW_TAG_formal_parameter)
			continue;
		if (!read_type(&child, &type))
			return false;
		if (type.size && signature->nr_parameters < ARRAY_SIZE(signature->parameters))
			signature->parameters[signature->nr_parameters++] = type;
	}
	return true;
}
