# SPDX-License-Identifier: GPL-2.0-only
$(FUZZ_DIR)/import_text: $(call fuzz_objects, \
	$(foreach name,catalog catalog_threads event foreign input schema stream syscall_table trace,trace/$(name).c) \
	$(foreach name,importer tasks sched interrupts block net syscall* descriptors symbols calls \
		marks systrace text*,import/$(name).c))
