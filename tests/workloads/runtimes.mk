# SPDX-License-Identifier: GPL-2.0-only

WORKLOADS += $(WORKLOAD_DIR)/runtimes/Frames.class

$(WORKLOAD_DIR)/runtimes/Frames.class: tests/workloads/runtimes/Frames.java
	$(call say,JAVAC)
	$(Q)javac -d $(@D) $<

$(WORKLOAD_DIR)/pauses_like_v8: WORKLOAD_FLAGS := -rdynamic
