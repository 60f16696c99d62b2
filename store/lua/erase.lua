-- Erases these records and what they own: all of them, or none.
local asked = {}
for _, id in ipairs(args.ids) do
  if get(id, 'tenant') == args.tenant then asked[#asked + 1] = id end
end
local doomed, is_doomed = with_owned(asked)
for _, id in ipairs(doomed) do
  for _, job in ipairs(call('SMEMBERS', 'needed:' .. id)) do
    if not is_doomed[job] then return answer({refused = 'in_use', id = id, by = job}) end
  end
end
return answer({erased = erase_all(doomed)})
