# SPDX-License-Identifier: GPL-2.0-only
$(WORKLOAD_DIR)/call_storm: WORKLOAD_FLAGS = -finstrument-functions
