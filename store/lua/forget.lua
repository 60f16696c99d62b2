-- A child is gone, and may have left artifacts that no record names.
call('HDEL', 'held:' .. args.worker, args.pid)
push('short', SWEEP, {prefix = args.prefix})
return answer()
