# SPDX-License-Identifier: GPL-2.0-only

# Debian's Coz, whose predictions are set beside ours, reads neither DWARF 5 nor location views.
$(WORKLOAD_DIR)/shapes: WORKLOAD_FLAGS := -gdwarf-4 -gno-variable-location-views
