# SPDX-License-Identifier: GPL-2.0-only
PACKAGES += zlib
$(BUILD)/collector/output/flame_svg.o: collector/output/flame_svg.js
