/* SPDX-License-Identifier: GPL-2.0-only */
/* For tests and fuzzers that hand the collector damaged ELF files. */
#ifndef TESTS_IMAGE_READING_H
#define TESTS_IMAGE_READING_H

#include "symbols/image.h"

/* Asks all that can be asked, of at most so many functions. Returns how many could be planned. */
size_t image_read_everything(struct image *image, size_t most_functions);

#endif
