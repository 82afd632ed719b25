// SPDX-License-Identifier: GPL-2.0-only
#include "viewer/assets.h"

#define ASSET(symbol, name)                                      \
	__asm__(".pushsection .rodata\n"                         \
		"asset_" #symbol ":\n"                           \
		".incbin \"collector/viewer/assets/" name "\"\n" \
		".byte 0\n"                                      \
		".popsection");                                  \
	extern const char asset_##symbol[] __attribute__((visibility("hidden")));
#include "viewer_assets.def"
#undef ASSET

const struct asset assets[] = {
#define ASSET(symbol, name) { name, asset_##symbol },
#include "viewer_assets.def" /* NOLINT(readability-duplicate-include) */
	{},
};

const char *asset_text(const char *name)
{
	for (const struct asset *asset = assets; asset->name; asset++)
		if (!strcmp(asset->name, name))
			return asset->text;
	return NULL;
}
