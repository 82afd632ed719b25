# SPDX-License-Identifier: GPL-2.0-only
$(BUILD)/bench/trace_file: tools/bench/trace_file.c $(BUILD)/libwakeline.a
	@mkdir -p $(@D)
	$(call say,CC)
	$(Q)$(CC) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $< $(LIBWAKELINE) $(LDLIBS)
