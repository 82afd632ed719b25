# SPDX-License-Identifier: GPL-2.0-only
"""Judges Wakeline's account of requests against what the services themselves logged."""
