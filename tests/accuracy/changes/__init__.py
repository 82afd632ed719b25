# SPDX-License-Identifier: GPL-2.0-only
"""Judges diff and whatif by programs that are really changed. See Documentation/accuracy.md."""
