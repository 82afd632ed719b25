# SPDX-License-Identifier: GPL-2.0-only
PACKAGES += zlib
$(BUILD)/collector/output/calls/flame_svg.o: collector/output/calls/flame_svg.js
