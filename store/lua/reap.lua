-- Sends again every job whose lease or message was lost.
local GRACE_S, MOST = 3, 500

for _, id in ipairs(call('ZRANGEBYSCORE', 'leases', 0, now, 'LIMIT', 0, MOST)) do
  retry(record(id))
end

for _, queue in ipairs(args.queues) do
  -- Celery's list is first in, first out, so every message sent before the mark has left it.
  local mark = call('LLEN', queue) == 0 and now or call('ZSCORE', 'reached', queue) or 0
  local lost = call('ZRANGEBYSCORE', 'waiting:' .. queue, 0, mark - GRACE_S, 'LIMIT', 0, MOST)
  for _, id in ipairs(lost) do send(id, queue) end
end

-- Workers may have joined, which makes room.
for _, lane in ipairs(call('SMEMBERS', 'backlogged')) do admit(lane) end
return answer()
