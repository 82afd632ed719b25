// SPDX-License-Identifier: GPL-2.0-only
/* Takes python3's arguments, and runs them in Debian's shared library, which it loads late. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
	void *library = dlopen("libpython3.11.so.1.0", RTLD_NOW | RTLD_GLOBAL);
	int (*run)(int argc, char **argv) = library ? dlsym(library, "Py_BytesMain") : NULL;

	if (run)
		return run(argc, argv);
	fprintf(stderr, "%s\n", dlerror());
	return 1;
}
