local id = args.id
if holds(id, args.token) then
  call('HDEL', 'held:' .. args.worker, args.pid)
  close(id, args.status)
  set(id, 'finished_by', args.token)
  for field, value in pairs(args.fields) do set(id, field, value) end
end
return answer({accepted = tonumber(get(id, 'finished_by')) == args.token})
