# SPDX-License-Identifier: GPL-2.0-only
$(FUZZ_DIR)/trace_file: $(call fuzz_objects,trace/*.c trace/*/*.c analysis/*.c analysis/*/*.c \
	query/*.c) $(FUZZ_DIR)/output.a
$(FUZZ_DIR)/trace_file: FUZZ_FLAGS = $(FUZZ_DIR)/output.a

# Its branches depend on the timing of two threads, and a seeded run must repeat itself.
$(FUZZ_DIR)/collector/trace/file/writer.o: FUZZ_COVERAGE :=
