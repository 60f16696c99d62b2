-- Stores one job, or a batch and its jobs, and the uploads that came with them: all or none.
local uploaded, bytes = {}, 0
for _, upload in ipairs(args.uploads) do uploaded[upload.id], bytes = true, bytes + upload.bytes end
local refused = replay() or over_quota('stored_bytes', bytes) or over_quota('queued_jobs', #args.jobs)
if refused then return refused end

for _, job in ipairs(args.jobs) do
  for _, input in ipairs(words(job.needs)) do
    if not uploaded[input] and get(input, 'tenant') ~= args.tenant then
      return answer({refused = 'not_found', id = input})
    end
  end
end

if args.batch then register(stamped(args.batch, 0)) end
for order, upload in ipairs(args.uploads) do register(stamped(upload, order - 1)) end
local lanes = {}
for order, job in ipairs(args.jobs) do
  enrol(stamped(job, order - 1), now + order / 1e6)
  lanes[lane_of(job)] = true
end
for lane in pairs(lanes) do admit(lane) end
return answer({record = record(args.id)})
