-- A batch, and these fields of each of its jobs that has not been erased.
local batch = record(args.id)
if batch.tenant ~= args.tenant then return answer({refused = 'not_found', id = args.id}) end
local jobs = {}
for _, id in ipairs(words(batch.owns)) do
  local values, job = call('HMGET', 'record:' .. id, unpack(args.fields)), {}
  for i, field in ipairs(args.fields) do job[field] = values[i] or nil end
  if job.id then jobs[#jobs + 1] = job end
end
return answer({record = batch, jobs = jobs})
