if holds(args.id, args.token) then
  local job = record(args.id)
  call('HDEL', 'held:' .. args.worker, args.pid)
  close(job, args.failure and 'failed' or 'succeeded', args.failure)
  args.fields.finished_by = args.token
  set_all(job.id, args.fields)
  charge(job.tenant, 'stored_bytes', blob_bytes(args.fields))
  -- The child may take its lane's next job at once, which spares a message and a synced write.
  local successor = args.carry_on and let_on(lane_of(job))
  if successor then start(record(successor)) end
  admit(lane_of(job))
end
if tonumber(get(args.id, 'finished_by')) == args.token then
  return answer({accepted = true, record = holding()})
end
-- On a repeat the job may be erased already, while the child holds its successor.
local held = holding()
return answer({accepted = held ~= nil, record = held})
