// SPDX-License-Identifier: GPL-2.0-only
/* From the names that compilers give to the ones that people wrote. */
#include <setjmp.h>

#include "symbols/names.h"

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

/* A short name can refer to its own parts so that it doubles with each few letters. */
#define MAX_DEMANGLED (1 << 16)
#define MAX_BINDER_DIGITS 2

struct demangling {
	GString *text;
	jmp_buf too_long;
};

const char *clone_suffix(const char *raw)
{
	static const char *const numbered[] = { ".cold.",     ".part.", ".isra.",  ".constprop.",
						".lto_priv.", ".llvm.", ".__uniq." };

	for (const char *dot = strchr(raw, '.'); dot; dot = strchr(dot + 1, '.')) {
		if (dot == raw)
			continue;
		if (!strcmp(dot, ".cold") || g_str_has_prefix(dot, ".localalias"))
			return dot;
		for (size_t i = 0; i < ARRAY_SIZE(numbered); i++)
			if (g_str_has_prefix(dot, numbered[i]) &&
			    g_ascii_isxdigit(dot[strlen(numbered[i])]))
				return dot;
	}
	return NULL;
}

/* Makes what nm -C prints, such as "a::f(int) const", match what the mangled name gives. */
static void cut_parameters(char *name)
{
	char *at = strrchr(name, ')');
	int depth = 0;

	if (!at || at[1 + strspn(at + 1, " &constvlaie")] || (at[1] && at[1] != ' '))
		return;
	for (; at > name; at--) {
		depth += (*at == ')') - (*at == '(');
		if (!depth) {
			*at = '\0';
			return;
		}
	}
}

/* "[abi:cxx11]" is on every function that returns a string, and nobody types it. */
static void cut_abi_tags(char *name)
{
	char *end;

	while ((name = strstr(name, "[abi:")) && (end = strchr(name, ']')))
		memmove(name, end + 1, strlen(end + 1) + 1);
}

static void take_piece(const char *piece, size_t size, void *context)
{
	struct demangling *demangling = context;

	if (demangling->text->len + size > MAX_DEMANGLED)
		longjmp(demangling->too_long, 1);
	g_string_append_len(demangling->text, piece, size);
}

/* libiberty counts through the lifetimes of a Rust "for<...>" even where it prints none. */
static bool binds_countless_lifetimes(const char *name)
{
	for (const char *at = name; name[1] == 'R' && (at = strchr(at + 1, 'G'));) {
		size_t digits = strspn(at + 1, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS);

		if (strchr("FD", at[-1]) && digits > MAX_BINDER_DIGITS && at[1 + digits] == '_')
			return true;
	}
	return false;
}

/* Rust goes first: its older names are valid C++ ones too. */
static bool run_demanglers(const char *name, int options, struct demangling *demangling)
{
	if (setjmp(demangling->too_long))
		return false;
	if (rust_demangle_callback(name, options, take_piece, demangling))
		return true;
	g_string_truncate(demangling->text, 0);
	return cplus_demangle_v3_callback(name, options, take_piece, demangling);
}

/* NULL if it is not a mangled name. */
static char *decode(const char *name, int options)
{
	struct demangling demangling;

	if ((!g_str_has_prefix(name, "_Z") && !g_str_has_prefix(name, "_R")) ||
	    binds_countless_lifetimes(name))
		return NULL;
	demangling.text = g_string_new("");
	return g_string_free(demangling.text, !run_demanglers(name, options, &demangling));
}

static char *demangle(const char *raw, int options)
{
	const char *suffix = strstr(raw, " [clone ") ?: clone_suffix(raw);
	char *name = suffix ? g_strndup(raw, suffix - raw) : g_strdup(raw);
	char *demangled = decode(name, DMGL_AUTO | DMGL_ANSI | options);

	if (demangled) {
		g_free(name);
		name = demangled;
	} else if (!(options & DMGL_PARAMS)) {
		cut_parameters(name);
	}
	cut_abi_tags(name);
	return name;
}

char *readable_name(const char *raw)
{
	return demangle(raw, 0);
}

char *readable_signature(const char *raw)
{
	return demangle(raw, DMGL_PARAMS | DMGL_RET_DROP);
}
