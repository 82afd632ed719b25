// SPDX-License-Identifier: GPL-2.0-only
/* An ELF file, through all that the collector asks of a traced program's. */
#include <stdlib.h>

#include "../lib/image_reading.h"
#include "input_file.h"

int LLVMFuzzerTestOneInput(const u8 *bytes, size_t size)
{
	struct image *image __autoimage = NULL;

	if (!image_open(input_file(bytes, size), &image))
		image_read_everything(image, 12);
	return 0;
}
