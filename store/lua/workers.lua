-- The workers that are taking jobs, by queue.
local workers = {}
for _, queue in ipairs(args.queues) do
  workers[queue] = call('ZRANGEBYSCORE', 'workers:' .. queue, now, '+inf')
end
return answer(workers)
