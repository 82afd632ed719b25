# SPDX-License-Identifier: GPL-2.0-only
WORKLOADS += $(WORKLOAD_DIR)/watchful_many

$(WORKLOAD_DIR)/watchful_many: tests/workloads/faults/watchful.c tests/workloads/funcs/many.S
	@mkdir -p $(@D)
	$(call say,CC)
	$(Q)$(CC) $(WORKLOAD_CFLAGS) -o $@ $^
