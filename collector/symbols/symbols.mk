# SPDX-License-Identifier: GPL-2.0-only
PACKAGES += libelf libdw liblzma zlib
LDLIBS += -liberty
