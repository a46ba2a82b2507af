-- Keeps a session's arm unless it has one, renews its life, and returns the arm that it had.
-- KEYS: the session's. ARGV: the arm, and the milliseconds for which it is kept.
local first = redis.call('GET', KEYS[1])
redis.pcall('SET', KEYS[1], first or ARGV[1], 'PX', ARGV[2]) -- a full Redis can still be read
return first
