-- Erases these signals or jobs and the uploads that they own: all of them, or none.
local doomed, is_doomed = {}, {}
local function doom(id)
  if get(id, 'tenant') ~= args.tenant or is_doomed[id] then return end
  doomed[#doomed + 1], is_doomed[id] = id, true
  for _, signal in ipairs(words(get(id, 'owns'))) do doom(signal) end
end
for _, id in ipairs(args.ids) do doom(id) end

for _, id in ipairs(doomed) do
  for _, job in ipairs(call('SMEMBERS', 'needed:' .. id)) do
    if not is_doomed[job] then return answer({refused = 'in_use', id = id, by = job}) end
  end
end

local erased = {}
for _, id in ipairs(doomed) do
  if unfinished(id) then close(id, 'cancelled') end
  local fields = record(id)
  call('DEL', 'record:' .. id)
  local facets = words(fields.facets)
  if fields.status then facets[#facets + 1] = 'status:' .. fields.status end
  for _, facet in ipairs(facets) do call('ZREM', index_key(args.tenant, facet), fields.position) end
  if fields.idempotency then call('DEL', fields.idempotency) end
  erased[#erased + 1] = id
end
if #erased > 0 then call('INCR', 'erased') end
return answer({erased = erased})
