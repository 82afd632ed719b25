// SPDX-License-Identifier: GPL-2.0-only
/* From the names that compilers give to the ones that people wrote. */
#include "symbols/names.h"

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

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

static char *demangle(const char *raw, int options)
{
	const char *suffix = strstr(raw, " [clone ") ?: clone_suffix(raw);
	char *name = suffix ? g_strndup(raw, suffix - raw) : g_strdup(raw);
	char *demangled = NULL;

	if (g_str_has_prefix(name, "_Z") || g_str_has_prefix(name, "_R"))
		demangled = cplus_demangle(name, DMGL_AUTO | DMGL_ANSI | options);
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
