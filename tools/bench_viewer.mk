# SPDX-License-Identifier: GPL-2.0-only
# The program behind tools/bench/viewer. It drives the browser as the tests do.

$(BUILD)/bench/viewer: tools/bench/viewer.c $(TEST_LIB_OBJS) $(BUILD)/libwakeline.a
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(CC) $(CPPFLAGS) -Itests/lib $(CFLAGS) $(LDFLAGS) -o $@ $< $(TEST_LIB_OBJS) \
		$(LIBWAKELINE) $(LDLIBS) $(TEST_LDLIBS)
