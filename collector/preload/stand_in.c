// SPDX-License-Identifier: MIT
/* Built for 32-bit programs, which load it in place of the library, and are not recorded. */
typedef int nothing;
