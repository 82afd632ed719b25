# SPDX-License-Identifier: GPL-2.0-only
$(FUZZ_DIR)/trace_file: $(call fuzz_objects,trace/*.c trace/*/*.c \
	$(foreach name,timeline states wakeup* series spool packing slots texts gaps bios \
		labels syscall_spans histogram trend disks interrupts \
		syscall_stats disk_stats transfer_stats cpu_stats,analysis/$(name).c) \
	$(foreach name,json table terminal plot views dump info syscalls io io_json cpus, \
		output/$(name).c))

# Its branches depend on the timing of two threads, and a seeded run must repeat itself.
$(FUZZ_DIR)/collector/trace/file/writer.o: FUZZ_COVERAGE :=
