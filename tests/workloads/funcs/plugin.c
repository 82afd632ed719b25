// SPDX-License-Identifier: GPL-2.0-only
/* Built twice, alike but for the name, so that one takes the other's addresses. */

int WORK(int value);

int WORK(int value)
{
	return value + 1;
}
