-- Takes a job from its holder: to fail it, to hand it back unspent, or to try it again.
if not holds(args.id, args.token) then return answer() end
local job = record(args.id)
if args.failure then
  fail(job, args.failure)
elseif args.unspent then
  requeue(job)
  set(job.id, 'attempts', job.attempts - 1)
else
  retry(job)
end
return answer()
