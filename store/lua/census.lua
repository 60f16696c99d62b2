local queues = {}
for _, queue in ipairs(args.queues) do
  local oldest = call('ZRANGE', 'queued:' .. queue, 0, 0, 'WITHSCORES')[2]
  queues[queue] = {
    queued = call('ZCARD', 'queued:' .. queue),
    oldest_s = oldest and now - oldest or 0,
    workers = call('ZCOUNT', 'workers:' .. queue, now, '+inf'),
  }
end
return answer({queues = queues, running = call('ZCARD', 'leases'), counts = call('HGETALL', 'counts')})
