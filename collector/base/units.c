// SPDX-License-Identifier: GPL-2.0-only
#include "base/units.h"

#include <stdio.h>
#include <stdlib.h>

struct unit {
	const char *names; /* each between bars */
	u64 scale;
};

static const struct unit time_units[] = {
	{ "|ns|", 1 },
	{ "|us|µs|μs|", NSEC_PER_USEC },
	{ "|ms|", NSEC_PER_MSEC },
	{ "||s|sec|", NSEC_PER_SEC },
	{ "|m|min|", 60 * NSEC_PER_SEC },
	{ "|h|", 3600 * NSEC_PER_SEC },
	{ "|d|", 86400 * NSEC_PER_SEC },
	{},
};

static const struct unit size_units[] = {
	{ "||b|", 1 },
	{ "|k|kb|kib|", 1UL << 10 },
	{ "|m|mb|mib|", 1UL << 20 },
	{ "|g|gb|gib|", 1UL << 30 },
	{ "|t|tb|tib|", 1UL << 40 },
	{},
};

static const struct unit count_units[] = { { "||", 1 }, { "|k|", 1000 }, { "|m|", 1000000 }, {} };

static bool parse_scaled(const char *text, const struct unit *unit, u64 *value)
{
	size_t digits = strspn(text, "0123456789.");
	const char *suffix = text + digits + strspn(text + digits, " ");
	g_autofree char *lower = g_ascii_strdown(suffix, -1);
	g_autofree char *name = g_strdup_printf("|%s|", lower);
	char *end;
	/* A long double holds every 64-bit integer exactly. */
	long double number = strtold(text, &end);

	if (!digits || end != text + digits || strchr(lower, '|'))
		return false;
	while (unit->names && !strstr(unit->names, name))
		unit++;
	if (!unit->names || number * unit->scale > (long double)INT64_MAX)
		return false;
	*value = (u64)(number * unit->scale + 0.5L);
	return true;
}

int parse_duration(const char *text, u64 *ns)
{
	if (!parse_scaled(text, time_units, ns))
		return fail(-EUSAGE, "'%s' is not a time such as 250ms, 1.5s or 10min", text);
	return 0;
}

int parse_size(const char *text, u64 *bytes)
{
	if (!parse_scaled(text, size_units, bytes))
		return fail(-EUSAGE, "'%s' is not a size such as 512K, 8M or 1G", text);
	return 0;
}

int parse_count(const char *text, u64 *count)
{
	if (!parse_scaled(text, count_units, count))
		return fail(-EUSAGE, "'%s' is not a number such as 20 or 50k", text);
	return 0;
}

struct short_text format_duration(u64 ns)
{
	struct short_text out;

	if (ns < NSEC_PER_USEC)
		snprintf(out.text, sizeof(out.text), "%" PRIu64 " ns", ns);
	else if (ns < NSEC_PER_MSEC - 50)
		snprintf(out.text, sizeof(out.text), "%.1f us", (double)ns / 1e3);
	else if (ns < NSEC_PER_SEC - 50000)
		snprintf(out.text, sizeof(out.text), "%.1f ms", (double)ns / 1e6);
	else
		snprintf(out.text, sizeof(out.text), "%.2f s", (double)ns / 1e9);
	return out;
}

struct short_text format_size(u64 bytes)
{
	static const char *const names[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };
	double size = (double)bytes;
	struct short_text out;
	int unit = 0;

	for (; size >= 1024; size /= 1024)
		unit++;
	snprintf(out.text, sizeof(out.text), "%.*f %s", unit > 0, size, names[unit]);
	return out;
}

struct short_text format_count(u64 count)
{
	struct short_text out = {};
	char digits[24];
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);

	for (int i = 0, at = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			out.text[at++] = ',';
		out.text[at++] = digits[i];
	}
	return out;
}

struct short_text format_missed_switches(u64 count)
{
	struct short_text out = {};

	if (count)
		g_snprintf(out.text, sizeof(out.text), ", %s switch%s missed", COUNT(count),
			   count == 1 ? "" : "es");
	return out;
}
