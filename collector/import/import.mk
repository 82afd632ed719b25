# SPDX-License-Identifier: GPL-2.0-only
# Headers only: the libraries are loaded on first use.
override CPPFLAGS += $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags-only-I libtracecmd 2>/dev/null))
