# SPDX-License-Identifier: GPL-2.0-only
$(FUZZ_DIR)/thread_ring: $(call fuzz_objects,trace/event.c trace/schema.c trace/file/batch.c \
	$(filter-out symbols/namer.c,$(patsubst collector/%,%,$(wildcard collector/symbols/*.c))) \
	$(foreach name,rings/drain procfs mappings/stacks heap/log,capture/$(name).c) \
	$(foreach name,thread_ring calls records processes,capture/inprocess/$(name).c))
