-- Lists what a worker's children hold, and renews the leases that are a third spent.
local held, holdings = 'held:' .. args.worker, {}
local flat = call('HGETALL', held)
for i = 1, #flat, 2 do
  local id, token = unpack(words(flat[i + 1]))
  local current = holds(id, token)
  if current and call('ZSCORE', 'leases', id) - now < args.lease_s * 2 / 3 then
    call('ZREM', 'leases', id)  -- first, so that Redis allows the rest at its memory limit
    call('ZADD', 'leases', now + args.lease_s, id)
    call('EXPIRE', held, 86400)
  end
  holdings[#holdings + 1] = {
    pid = tonumber(flat[i]), job_id = id, token = tonumber(token), current = current,
    running_s = current and now - get(id, 'started') or 0,
  }
end
return answer({holdings = holdings})
