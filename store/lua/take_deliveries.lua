-- The webhook notices that are due. Each comes due again unless its courier reports in time.
local jobs = {}
for _, id in ipairs(call('ZRANGEBYSCORE', 'deliveries', 0, now, 'LIMIT', 0, args.most)) do
  call('ZADD', 'deliveries', now + args.hold_s, id)
  jobs[#jobs + 1] = record(id)
end
return answer({jobs = jobs})
