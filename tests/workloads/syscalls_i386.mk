# SPDX-License-Identifier: GPL-2.0-only
WORKLOADS += $(WORKLOAD_DIR)/syscalls_i386

$(WORKLOAD_DIR)/syscalls_i386: tests/workloads/syscalls_i386.S
	@mkdir -p $(@D)
	$(call say,AS)
	$(Q)$(CC) -m32 -nostdlib -static -no-pie -o $@ $<
