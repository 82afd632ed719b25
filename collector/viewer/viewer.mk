# SPDX-License-Identifier: GPL-2.0-only
# The assembler includes the viewer's files in the binary as they are, so building needs no Node.

VIEWER_ASSETS := $(sort $(wildcard collector/viewer/assets/*.*))
VIEWER_LIST := $(BUILD)/generated/viewer_assets.def
GENERATED += $(VIEWER_LIST)

# The checksums make a changed file look changed to ccache, which does not see through .incbin.
$(VIEWER_LIST): $(VIEWER_ASSETS) collector/viewer/assets
	$(call say,GEN)
	@mkdir -p $(@D)
	$(Q)cksum $(VIEWER_ASSETS) | \
		awk '{ sub(".*/", "", $$3); printf "ASSET(%d_%s, \"%s\")\n", NR, $$1, $$3 }' >$@
