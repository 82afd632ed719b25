// SPDX-License-Identifier: GPL-2.0-only
/* Exceptions, pthread_exit and cancellation through probed frames. Destructors must run. */
#include <pthread.h>
#include <unistd.h>

#include "truth.h"

static int destroyed;

struct Guard {
	~Guard()
	{
		__atomic_fetch_add(&destroyed, 1, __ATOMIC_RELAXED);
	}
};

namespace app
{
PROBED void thrower(int depth)
{
	Guard guard;

	COUNT_AS("app::thrower", 1);
	if (depth > 1)
		thrower(depth - 1);
	else if (depth)
		throw 7;
}

PROBED int catcher(long *spent)
{
	long start = now_ns();

	COUNT_AS("app::catcher", 1);
	try {
		thrower(3);
	} catch (int value) {
		*spent = now_ns() - start;
		usleep(NAP_NS / 1000);
		return value;
	}
	return 0;
}

PROBED void *leaver(void *cancelled)
{
	Guard guard;

	COUNT_AS("app::leaver", 1);
	if (!cancelled)
		pthread_exit(nullptr);
	for (;;)
		pause();
}

PROBED int add(int value)
{
	COUNT_AS("app::add(int)", 1);
	return value + 1;
}

PROBED long add(long a, long b)
{
	COUNT_AS("app::add(long, long)", 1);
	return a + b;
}

template <typename T> struct Box {
	T value;

	PROBED T get() const
	{
		COUNT_AS("app::Box<int>::get", 1);
		return value;
	}
};
} // namespace app

int main()
{
	pthread_t exits, cancelled;
	long spent = 0;

	truth_start();
	CHECK(app::catcher(&spent) == 7 && destroyed == 3);
	pthread_create(&exits, nullptr, app::leaver, nullptr);
	pthread_create(&cancelled, nullptr, app::leaver, &spent);
	pthread_cancel(cancelled);
	CHECK(!pthread_join(exits, nullptr) && !pthread_join(cancelled, nullptr) && destroyed == 5);
	CHECK(app::add(1) + app::add(2) + app::add(3, 4) + app::Box<int>{ 8 }.get() == 20);
	printf("throw_ns=%ld\n", spent);
	truth_print();
}
