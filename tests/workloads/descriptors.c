// SPDX-License-Identifier: GPL-2.0-only
/*
 * Syncs each descriptor N from 3 to 199: once while it is closed, and once as a file
 * named N. Then the same again, after the table has grown, with files named -N.
 */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

int main(void)
{
	for (int sign = 1; sign >= -1; sign -= 2) {
		closefrom(3);
		for (int fd = 3; fd < 200; fd++) {
			char name[16];

			snprintf(name, sizeof(name), "%d", sign * fd);
			if (!sync_file_range(fd, 0, 0, 0) || creat(name, 0600) != fd ||
			    sync_file_range(fd, 0, 0, 0))
				return 1;
		}
	}
	return 0;
}
