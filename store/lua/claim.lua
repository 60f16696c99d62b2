local id, held = args.id, 'held:' .. args.worker
if get(id, 'status') == 'queued' then
  local queue = get(id, 'queue')
  call('ZREM', 'waiting:' .. queue, id)
  call('ZADD', 'reached', 'GT', get(id, 'first_sent'), queue)
  call('ZADD', 'leases', now + args.lease_s, id)
  set_status(id, 'running')
  set(id, 'started', timestamp)
  call('HINCRBY', 'record:' .. id, 'attempts', 1)
  call('HSET', held, args.pid, id .. ' ' .. call('HINCRBY', 'record:' .. id, 'token', 1))
  call('EXPIRE', held, 86400)
end
-- The answer comes from `held`, so a child that has to ask twice is told the same.
local holding = words(call('HGET', held, args.pid))
if holding[1] == id and holds(id, holding[2]) then return answer({record = record(id)}) end
return answer()
