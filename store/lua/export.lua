-- The internal job that makes one file from a job's result. It is made on first request.
local parent = record(args.parent)
if parent.tenant ~= args.tenant or parent.expired then
  return answer({refused = 'not_found', id = args.parent})
end
local field = 'export:' .. args.job.export
if not parent[field] then
  local refused = over_quota('stored_bytes', 0)
  if refused then return refused end
  enrol(stamped(args.job, 0), 0)  -- somebody is waiting, so it goes to the front of its lane
  parent[field] = args.job.id
  set(parent.id, field, args.job.id)
  call('SADD', 'exports:' .. parent.id, args.job.id)
  admit(lane_of(args.job))
end
return answer({record = record(parent[field])})
