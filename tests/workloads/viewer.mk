# SPDX-License-Identifier: GPL-2.0-only
WORKLOADS += $(WORKLOAD_DIR)/viewer/shop
