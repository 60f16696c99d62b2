local job = record(args.id)
if job.status == 'queued' and job.first_sent then
  start(job)
  call('ZADD', 'reached', 'GT', job.first_sent, job.queue)
end
local held = holding()
return answer({record = held and held.id == args.id and held or nil})
