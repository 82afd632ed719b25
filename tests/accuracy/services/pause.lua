-- SPDX-License-Identifier: GPL-2.0-only
-- For wrk: pauses before each request, for the argument's milliseconds on average.
local mean_ms

function init(args)
	mean_ms = tonumber(args[1])
end

function delay()
	return math.random(math.floor(mean_ms / 2), math.floor(mean_ms * 3 / 2))
end
