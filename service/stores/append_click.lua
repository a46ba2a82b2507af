local session = redis.call('GET', KEYS[1]) or ''
local line, marker, record = ARGV[1], ARGV[2], ARGV[3]
if string.find(session, marker, 1, true) then return {session, 1} end
if record ~= '' then redis.call('XADD', KEYS[2], '*', 'click', record) end
session = session .. line
local _, length = string.gsub(session, '\n', '')
while length > tonumber(ARGV[4]) or #session > tonumber(ARGV[5]) do
  session, length = string.sub(session, (string.find(session, '\n', 2, true))), length - 1
end
redis.call('SET', KEYS[1], session, 'PX', ARGV[6])
return {session, 0}
