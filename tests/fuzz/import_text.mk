# SPDX-License-Identifier: GPL-2.0-only
$(FUZZ_DIR)/import_text: $(call fuzz_objects, \
	$(foreach name,catalog catalog_threads event schema stream trace,trace/$(name).c) \
	$(foreach name,importer tasks sched interrupts block net syscall* descriptors symbols calls \
		marks line_reader text*,import/$(name).c))
