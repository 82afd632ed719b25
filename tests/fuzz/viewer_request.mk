# SPDX-License-Identifier: GPL-2.0-only
# From an archive, the linker takes only the outputs that the viewer uses.
$(FUZZ_DIR)/viewer_request: $(call fuzz_objects,trace/*.c trace/*/*.c analysis/*.c \
	analysis/*/*.c query/*.c viewer/*.c) \
	$(patsubst %,$(FUZZ_DIR)/tests/lib/%.o,env $(addprefix written/,story call_script events)) \
	$(FUZZ_DIR)/output.a
$(FUZZ_DIR)/viewer_request: FUZZ_FLAGS = $(TEST_LDLIBS)

$(FUZZ_DIR)/output.a: $(call fuzz_objects,output/*.c output/*/*.c)
	$(Q)rm -f $@ && $(AR) qcsT $@ $^
