-- Notes that a worker is alive for some seconds more, and counts its queue's slots afresh.
local key, slots = 'workers:' .. args.queue, 0
call('ZREMRANGEBYSCORE', key, 0, now)
local member = args.worker .. ' ' .. args.slots
if args.alive_s > 0 then call('ZADD', key, now + args.alive_s, member) else call('ZREM', key, member) end
for _, worker in ipairs(call('ZRANGEBYSCORE', key, '(' .. timestamp, '+inf')) do
  slots = slots + words(worker)[2]
end
call('HSET', 'slots', args.queue, slots)
return answer()
