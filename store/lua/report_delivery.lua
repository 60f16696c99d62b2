if call('ZREM', 'deliveries', args.id) == 1 then
  set(args.id, 'delivery', args.state, 'delivery_attempts', args.attempts)
  if args.state == 'pending' then
    call('ZADD', 'deliveries', now + args.pause_s, args.id)
  else
    count('webhook ' .. args.state)
  end
end
return answer()
