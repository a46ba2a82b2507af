-- Notes how far the edit log has been copied, deletes a few of the copied batches, and returns how many.
-- KEYS: the log, and its marker. ARGV: the id of the last copied batch, and the milliseconds for which one is kept.
local log, last = KEYS[1], ARGV[1]
-- Without that batch, either all is trimmed, or this Redis was set back and has others that were never copied.
if #redis.call('XRANGE', log, last, last) == 0 then return 0 end
local is_full = redis.pcall('SET', KEYS[2], last).err
local now = redis.call('TIME')
local cutoff = now[1] * 1000 + math.floor(now[2] / 1000) - ARGV[2]
if not is_full and tonumber(last:match('^%d+')) > cutoff then last = string.format('%.0f', cutoff) end
local batches = redis.call('XRANGE', log, '-', last, 'COUNT', 16)
for _, batch in ipairs(batches) do redis.call('XDEL', log, batch[1]) end
return #batches
