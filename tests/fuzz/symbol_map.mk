# SPDX-License-Identifier: GPL-2.0-only
$(FUZZ_DIR)/symbol_map: $(call fuzz_objects,symbols/names.c symbols/text_maps.c symbols/demangle.c \
	symbols/perf_map.c)
