-- Tries every command that the store needs on a scratch key, and returns [command, error] for the first refused.
-- KEYS: the scratch key.
local key = KEYS[1]
local calls = {
  {'DEL', key}, {'TIME'}, {'SCAN', '0', 'COUNT', '1'},
  {'SET', key, '1', 'PX', '1000'}, {'GET', key}, {'MGET', key}, {'DEL', key},
  {'HMGET', key, 'a'}, {'ZRANGE', key, '0', '0'},
  {'XADD', key, '1-1', 'a', '1'}, {'XRANGE', key, '-', '+'}, {'XLEN', key}, {'XDEL', key, '1-1'}, {'DEL', key},
}
for _, call in ipairs(calls) do
  local reply = redis.pcall(unpack(call))
  if type(reply) == 'table' and reply.err then
    redis.pcall('DEL', key)
    return {call[1], reply.err}
  end
end
