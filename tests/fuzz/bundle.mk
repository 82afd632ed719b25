# SPDX-License-Identifier: GPL-2.0-only
$(FUZZ_DIR)/bundle: $(call fuzz_objects,trace/bundle.c trace/input.c trace/stream.c trace/file/reader.c)
