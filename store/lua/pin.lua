local job = record(args.id)
if job.tenant ~= args.tenant then return answer({refused = 'not_found', id = args.id}) end
set_pinned(job, args.pinned)
if args.pinned then set(job.id, 'pinned', 1) else call('HDEL', 'record:' .. job.id, 'pinned') end
return answer({record = record(job.id)})
