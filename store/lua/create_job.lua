local id = args.id
local replayed = replay(id)
if replayed then return replayed end

for _, input in ipairs(args.needs) do
  if not args.uploads[input] and get(input, 'tenant') ~= args.tenant then
    return answer({refused = 'not_found', id = input})
  end
end

insert(id, args.fields, args.facets, args.time_us)
local owned = {}
for signal, fields in pairs(args.uploads) do
  insert(signal, fields, {'signals'})
  owned[#owned + 1] = signal
end
for _, input in ipairs(args.needs) do call('SADD', 'needed:' .. input, id) end
set(id, 'needs', table.concat(args.needs, ' '), 'owns', table.concat(owned, ' '),
    'attempts', 0, 'token', 0, 'progress', 0)
set_status(id, 'queued')
remember(id)
call('ZADD', 'backlog:' .. lane_of(id), now, id)
admit(lane_of(id))
return answer({record = record(id)})
